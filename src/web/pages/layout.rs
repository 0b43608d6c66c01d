//! The frame around a page: navigation, banners, the time control, and links that keep the moment.

use askama::Template;
use axum::http::{Method, StatusCode};
use axum::response::{Html, IntoResponse, Response};

use super::form::{Control, Form};
use super::{Page, Visit};
use crate::model::origin::Source;
use crate::model::units::{age, count, grouped, some_of};
use crate::query::list::Window;
use crate::service::{Cluster, Params, Problem, Reading};
use crate::view::cell::clock;
use crate::view::{Body, Cell, Column, Tone};
use crate::web::assets;
use crate::web::error::ApiError;

const NAVIGATION: [(&str, &str); 10] = [
    ("/", "Overview"),
    ("/map", "Map"),
    ("/nodes", "Nodes"),
    ("/groups", "Groups"),
    ("/namespaces", "Workloads"),
    ("/findings", "Findings"),
    ("/pending", "Pending"),
    ("/what-if", "What if"),
    ("/plan", "Plan"),
    ("/history", "History"),
];
const DEFAULT_PANEL_REFRESH: usize = 10;

pub fn pulse(cluster: &Cluster) -> String {
    let paused = cluster.history.as_ref().is_some_and(|history| history.paused().is_some());
    cluster.latest().map_or_else(|problem| problem.detail, |snapshot| format!("{} {paused}", snapshot.origin.at))
}

struct Banner {
    tone: Tone,
    label: &'static str,
    text: String,
    details: Vec<String>,
    /// A label and an address, which is taken as it is.
    link: Option<(&'static str, String)>,
}

/// The panel that shows the same as a page.
struct Panel {
    address: String,
    /// The day on which its signature expires.
    expires: Option<String>,
    /// Whether it opens only for those who are signed in.
    is_locked: bool,
}

struct Pager {
    position: String,
    previous: Option<String>,
    next: Option<String>,
}

#[derive(Template)]
#[template(path = "layout.html")]
pub struct Layout {
    title: String,
    home: &'static str,
    cluster: String,
    source: Option<Source>,
    embedded: bool,
    /// This page's path, and the parameters of its query or form.
    path: String,
    params: Params,
    /// What every link carries along: the moment and the theme.
    carried: Params,
    banners: Vec<Banner>,
    form: Option<Form>,
    page: Page,
    window: Window,
    panel: Option<Panel>,
    /// Where its form is sent.
    action: String,
    /// This page without its moment, if it has one.
    present: Option<String>,
    has_session: bool,
    /// How many seconds lie between two checks for a change. 0 for none.
    refresh: usize,
    pulse: String,
    /// Whether the server is starting or busy, so that asking again may help.
    is_waiting: bool,
}

fn banner(tone: Tone, label: &'static str, text: String) -> Banner {
    Banner { tone, label, text, details: Vec::new(), link: None }
}

fn banners(reading: &Reading, present: Option<String>, embedded: bool) -> Vec<Banner> {
    let (info, coverage) = (reading.info(), &reading.snapshot.origin.coverage);
    let ago = |time: jiff::Timestamp| age(jiff::Timestamp::now().as_second() - time.as_second());
    let stale = info.stale_since.map(|since| {
        banner(
            Tone::Bad,
            "Stale",
            format!(
                "This is the cluster as it was last seen. It has been stale since {} ({} ago): {}.",
                clock(since),
                ago(since),
                info.stale_reason.as_deref().unwrap_or("")
            ),
        )
    });
    let past = info.past.then(|| Banner {
        link: present.map(|present| ("Back to now", present)),
        ..banner(
            Tone::Info,
            "Past",
            format!("This is the cluster as it was at {}, {} ago.", clock(info.at), ago(info.at)),
        )
    });
    let blind = coverage.blind_spots().map(|missing| banner(Tone::Warn, "Incomplete", missing.caveat()));
    // A dump is expected to lack the other kinds. A live cluster lacks them for want of a permission.
    let denied = coverage
        .missing
        .iter()
        .filter(|missing| info.source == Source::Live && !coverage.blind_spots().any(|blind| blind == *missing));
    let (kinds, reasons): (Vec<_>, _) = denied.map(|missing| (missing.kind.plural(), missing.reason.clone())).unzip();
    let denied = (!kinds.is_empty() && !embedded).then(|| Banner {
        details: reasons,
        ..banner(
            Tone::Info,
            "Limited",
            format!("Not all {} can be listed, so a what-if that needs them is unproven.", some_of(kinds, 3)),
        )
    });
    let paused = info
        .history_paused
        .map(|reason| banner(Tone::Warn, "History is paused", format!("Nothing is being recorded: {reason}.")));
    let broken = (!info.problems.is_empty()).then(|| Banner {
        details: info.problems.clone(),
        ..banner(
            Tone::Warn,
            "Skipped",
            format!("{} could not be read, and may be missing from the totals.", count(info.problems.len(), "item")),
        )
    });
    stale.into_iter().chain(past).chain(blind).chain(denied).chain(paused).chain(broken).collect()
}

impl Layout {
    pub(super) fn new(
        visit: &Visit,
        cluster: &Cluster,
        reading: Option<Reading>,
        mut params: Params,
        pulse: String,
    ) -> Self {
        let snapshot = reading.as_ref().map(|reading| reading.snapshot.clone()).or_else(|| cluster.latest().ok());
        let is_relative = params.text("at").starts_with('-');
        let (link, mut carried) = (visit.pass.link.as_ref(), params.only(&["theme"]));
        // A time ago is pinned, so that following a link stays at the same moment. A signed link
        // must stay as it was signed.
        if let Some(past) = reading.as_ref().filter(|reading| reading.snapshot.origin.past) {
            carried = carried.with("at", past.snapshot.origin.at);
            params = if link.is_none() { params.under(&carried) } else { params };
        }
        let (path, is_addressable) = (visit.uri.path().to_owned(), visit.method != Method::POST);
        let follows = visit.view.live && (params.get("at").is_none() || is_relative && visit.embedded);
        let asked = params.count("refresh", 86_400).ok().flatten();
        let refresh = asked.unwrap_or(if visit.embedded { DEFAULT_PANEL_REFRESH } else { 1 });
        let present = link.is_none().then(|| params.clone().without(&["at", "manifest"]).url(&path));
        let panel = visit.view.panel_path().filter(|_| !visit.embedded).map(|path| {
            let (address, expires) = visit.pass.panel(&path, params.clone().without(&["manifest", "page"]));
            Panel { is_locked: visit.pass.is_needed() && expires.is_none(), address, expires }
        });
        Self {
            title: visit.view.title.into(),
            home: visit.view.home,
            cluster: cluster.name.to_string(),
            source: snapshot.as_ref().map(|snapshot| snapshot.origin.source),
            embedded: visit.embedded,
            carried,
            action: link.map_or_else(|| path.clone(), |link| link.url(&path)),
            has_session: visit.pass.has_session,
            present: present.clone().filter(|_| params.get("at").is_some() && is_addressable),
            banners: reading.as_ref().map(|reading| banners(reading, present, visit.embedded)).unwrap_or_default(),
            form: (visit.view.form)(&snapshot.clone().unwrap_or_default(), &params)
                .filter(|form| form.post && visit.view.panel == Some("what-if") || !visit.embedded),
            page: Page::default(),
            window: reading.as_ref().and_then(|reading| reading.window(&params).ok()).unwrap_or(Window::ALL),
            panel,
            refresh: if is_addressable && (follows || snapshot.is_none()) { refresh } else { 0 },
            path,
            params,
            pulse,
            is_waiting: false,
        }
    }

    pub fn respond(mut self, page: Result<Page, ApiError>) -> Response {
        let error = match page {
            Ok(page) => {
                self.title = page.title.clone().unwrap_or(self.title);
                self.params = page.address.clone().unwrap_or(self.params);
                self.page = page;
                None
            }
            Err(error) => {
                self.is_waiting =
                    matches!(error.status, StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS);
                let (tone, label) = match error.status {
                    StatusCode::SERVICE_UNAVAILABLE if self.source.is_none() => (Tone::Info, "Waiting"),
                    StatusCode::NOT_FOUND => (Tone::Warn, "Not found"),
                    _ => (Tone::Bad, "Cannot answer"),
                };
                let link =
                    self.present.take().filter(|_| self.banners.is_empty()).map(|present| ("Back to now", present));
                self.banners.push(Banner { link, ..banner(tone, label, error.sentence()) });
                Some(error)
            }
        };
        match (self.render(), error) {
            (Ok(html), None) => Html(html).into_response(),
            (Ok(html), Some(error)) => error.respond(Html(html)),
            (Err(cause), _) => ApiError::from(Problem::internal(cause)).into_response(),
        }
    }

    fn assets_version(&self) -> u64 {
        *assets::VERSION
    }

    fn navigation(&self) -> &'static [(&'static str, &'static str)] {
        &NAVIGATION
    }

    fn theme(&self) -> &str {
        self.params.get("theme").filter(|theme| matches!(*theme, "light" | "dark")).unwrap_or("auto")
    }

    /// A link within the site, with the moment and the theme unless it names its own.
    fn href(&self, link: &str) -> String {
        if self.carried == Params::default() {
            return link.into();
        }
        let (path, query) = link.split_once('?').unwrap_or((link, ""));
        self.carried.iter().fold(Params::parse(query), |params, (name, value)| params.or(name, value)).url(path)
    }

    /// This page with one parameter changed.
    fn with(&self, name: &str, value: &str) -> String {
        self.params.clone().with("page", "").with("manifest", "").with(name, value).url(&self.path)
    }

    /// The parameters that a form carries along unseen.
    fn hidden(&self, form: &Form) -> Vec<(&str, &str)> {
        self.params.iter().filter(|(name, _)| form.kept.contains(name) || ["at", "theme"].contains(name)).collect()
    }

    /// Everything but the moment, for the form that changes it.
    fn timeless(&self) -> Vec<(&str, &str)> {
        self.params.iter().filter(|(name, _)| !["at", "manifest", "page", "action"].contains(name)).collect()
    }

    /// `ascending`, `descending`, or nothing if the table is sorted by another column.
    fn direction(&self, column: &Column) -> &'static str {
        let (own, current) = (column.sort.trim_start_matches('-'), self.params.text("sort"));
        match current.strip_prefix('-') {
            Some(key) if key == own => "descending",
            None if current == own => "ascending",
            _ => "",
        }
    }

    fn sort_link(&self, column: &Column) -> String {
        let key = column.sort.trim_start_matches('-');
        match self.direction(column) {
            "descending" => self.with("sort", key),
            "ascending" => self.with("sort", &format!("-{key}")),
            _ => self.with("sort", &column.sort),
        }
    }

    fn pager(&self, total: &usize) -> Option<Pager> {
        let Window { offset, limit } = self.window;
        let (page, end) = (offset / limit.max(1) + 1, offset.saturating_add(limit).min(*total));
        let [first, last, all] = [(offset + 1).min(end), end, *total].map(|number| grouped(number as i64));
        (offset > 0 || end < *total).then(|| Pager {
            position: format!("{first}–{last} of {all}"),
            previous: (page > 1)
                .then(|| self.with("page", &(page - 1).min(total.div_ceil(limit.max(1)).max(1)).to_string())),
            next: (end < *total).then(|| self.with("page", &(page + 1).to_string())),
        })
    }

    fn cell(&self, cell: &Cell) -> askama::Result<askama::filters::Safe<String>> {
        CellTemplate { layout: self, cell }.render().map(askama::filters::Safe)
    }
}

#[derive(Template)]
#[template(path = "cell.html")]
struct CellTemplate<'a> {
    layout: &'a Layout,
    cell: &'a Cell,
}
