//! The command line: arguments, wiring and output.

mod args;
mod ask;
mod open;
mod serve;
mod store;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use self::args::{Arguments, Command};
use crate::view::text::printable;

/// The answer is no: a what-if's verdict is not `fits`.
const NO: u8 = 1;
const ERROR: u8 = 2;

pub fn run() -> ExitCode {
    let Arguments { command } = Arguments::parse();
    // kube logs every failed request, which the mirror reports better and only once.
    let usual = if matches!(command, Command::Serve(_)) {
        "warn,kube_stowage=info,kube_client=off,tower_http=off,sqlx=error"
    } else {
        "off"
    };
    let filter = EnvFilter::try_from_env("STOWAGE_LOG").unwrap_or_else(|_| usual.into());
    let colours = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(colours)
        .with_target(false)
        .init();
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(command));
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => NO.into(),
        Err(error) => {
            warn(format_args!("error: {error:#}"));
            ERROR.into()
        }
    }
}

/// Returns whether the answer is yes.
async fn dispatch(command: Command) -> anyhow::Result<bool> {
    match command {
        Command::Serve(arguments) => serve::serve(arguments).await?,
        Command::Export(arguments) => store::export(arguments).await?,
        Command::Import(arguments) => store::import(arguments).await?,
        Command::Backup(arguments) => store::backup(arguments).await?,
        Command::Ask(question) => return ask::answer(question).await,
    }
    Ok(true)
}

fn warn(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable(&message.to_string()));
}

/// A reader that has seen enough, such as `head`, is no error.
fn unless_pipe_closed(written: std::io::Result<()>) -> std::io::Result<()> {
    written.or_else(|error| if error.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn print(output: impl AsRef<[u8]>) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    unless_pipe_closed(out.write_all(output.as_ref()).and_then(|()| out.flush()))
}
