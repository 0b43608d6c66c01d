//! One moment from a checkpoint and the log after it. Only the last record of each object is
//! decoded, and the work is shared between two threads.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::Result;
use super::bytes::unpack;
use super::record::{self, Decoder, Record};
use crate::model::parallel::both;
use crate::model::{Change, Kind, Object, Snapshot};

/// Fills an empty snapshot. Returns how many records the log held up to `at`.
pub fn rebuild(
    parts: &[Vec<u8>],
    log: &[Vec<u8>],
    at: i64,
    decoder: &mut Decoder,
    snapshot: &mut Snapshot,
) -> Result<usize> {
    let blocks: Vec<_> = parts.iter().chain(log).collect();
    let unpack_every_other =
        |first| blocks.iter().skip(first).step_by(2).map(|block| unpack(block)).collect::<Result<Vec<_>>>();
    let (even, odd) = both(|| unpack_every_other(0), || unpack_every_other(1));
    let halves = [even?, odd?];
    let block = |index: usize| &halves[index % 2][index / 2][..];
    let (mut latest, mut places, mut logged) = (Vec::<Record<'_>>::new(), HashMap::default(), 0);
    for frame in (parts.len()..blocks.len()).flat_map(|index| record::frames(block(index))) {
        let (moment, records) = frame?;
        for record in record::records(records).take_while(|_| moment <= at) {
            let record = record?;
            logged += 1;
            match places.entry((record.tag, record.key)) {
                Entry::Occupied(place) => latest[*place.get()] = record,
                Entry::Vacant(place) => {
                    place.insert(latest.len());
                    latest.push(record);
                }
            }
        }
    }
    latest.retain(|record| !record.value.is_empty());
    for record in (0..parts.len()).flat_map(|index| record::records(block(index))) {
        let record = record?;
        if !places.contains_key(&(record.tag, record.key)) {
            latest.push(record);
        }
    }
    let pod = record::tag_of(Kind::Pod);
    let tagged =
        |is_wanted: fn(u8, u8) -> bool| latest.iter().copied().filter(move |record| is_wanted(record.tag, pod));
    let read_pods = || -> Result<Vec<_>> {
        let mut pods = Vec::with_capacity(latest.len());
        for record in tagged(|tag, _| tag == record::SHAPE).chain(tagged(|tag, pod| tag == pod)) {
            if let Some(Change::Put(Object::Pod(pod))) = decoder.change(record)? {
                pods.push(pod);
            }
        }
        Ok(pods)
    };
    let read_the_rest = || {
        let mut rest = tagged(|tag, pod| tag != record::SHAPE && tag != pod);
        rest.try_for_each(|record| Decoder::default().apply(record, snapshot))
    };
    let (pods, rest) = both(read_pods, read_the_rest);
    snapshot.put_first_pods(rest.and(pods)?);
    Ok(logged)
}
