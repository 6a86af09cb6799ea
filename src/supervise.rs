//! Runs work on a thread of its own, so that the timeout holds even while a read is stuck.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::engine::Request;
use crate::error::{Code, Error, Result};

const TICK: Duration = Duration::from_millis(50);
const STACK_BYTES: usize = 16 << 20;

/// Waits for `work`, and calls `tick` now and then. Work that is given up ends by itself, when it next asks the request
/// whether it may go on.
pub fn supervise<T: Send + 'static>(
    request: &Request,
    mut tick: impl FnMut(),
    work: impl FnOnce(&Request) -> Result<T> + Send + 'static,
) -> Result<T> {
    let request = request.start();
    request.may_go_on()?;
    let (sender, receiver) = mpsc::channel();
    let own_request = request.clone();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    let spawned = thread.spawn(move || sender.send(work(&own_request)).is_ok());
    spawned.map_err(|cause| Error::Usage(format!("cannot start a thread: {cause}")))?;
    loop {
        match receiver.recv_timeout(TICK) {
            Ok(outcome) => return outcome,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Code::NotFinished.because("regcheck met an internal error"));
            }
            Err(RecvTimeoutError::Timeout) => tick(),
        }
        request.may_go_on()?;
    }
}

/// Runs `work` on the caller's thread, unless it has a timeout to keep.
pub fn within_timeout<T: Send + 'static>(
    request: &Request,
    work: impl FnOnce(&Request) -> Result<T> + Send + 'static,
) -> Result<T> {
    if request.timeout.is_some() { supervise(request, || {}, work) } else { work(request) }
}
