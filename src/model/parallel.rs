//! Two pieces of work at once.

pub fn both<A, B: Send>(here: impl FnOnce() -> A, aside: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let aside = scope.spawn(aside);
        (here(), aside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
