//! Record batches that can be read only once. The first is kept, for the plan to look at.

use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Mutex, OnceLock};

use arrow_array::{RecordBatch, RecordBatchReader};

use crate::error::{Code, Error, Result};
use crate::read::BatchStream;
use crate::report::QUOTED_CAUSE;
use crate::sync::lock;

/// So many batches are fetched while earlier ones are judged.
const BATCHES_AHEAD: usize = 2;

pub type Producer = Box<dyn RecordBatchReader + Send>;

/// Each batch that has rows, and then `None`. A producer that has died sends neither.
type Message = Result<Option<RecordBatch>>;

pub struct Stream {
    name: String,
    producer: Mutex<Option<Producer>>,
    first: OnceLock<Message>,
    rest: Mutex<Option<Receiver<Message>>>,
}

impl Stream {
    pub fn new(name: &str, producer: Producer) -> Stream {
        Stream {
            name: name.to_owned(),
            producer: Mutex::new(Some(producer)),
            first: OnceLock::new(),
            rest: Mutex::new(None),
        }
    }

    /// All batches. Only one caller can go past the first.
    pub fn batches(&self) -> BatchStream<'_> {
        let mut is_started = false;
        let mut rest = None;
        let mut next = move || {
            if !std::mem::replace(&mut is_started, true) {
                return self.first.get_or_init(|| self.start()).clone();
            }
            rest = rest.take().or_else(|| lock(&self.rest).take());
            let used_up = || Error::Usage(format!("{}: a stream can be read only once", self.name));
            self.receive(rest.as_ref().ok_or_else(used_up)?)
        };
        Box::new(std::iter::from_fn(move || next().transpose()))
    }

    /// Starts a thread that fetches until nobody wants more, and waits for the first batch.
    fn start(&self) -> Message {
        let (sender, receiver) = sync_channel(BATCHES_AHEAD);
        let batches = lock(&self.producer).take().into_iter().flatten();
        let name = self.name.clone();
        let fetch = move || {
            let with_rows = batches.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
            let messages = with_rows.map(|batch| batch.map(Some).map_err(|cause| broke_off(&name, &cause.to_string())));
            for message in messages.chain([Ok(None)]) {
                let has_failed = message.is_err();
                if sender.send(message).is_err() || has_failed {
                    break;
                }
            }
        };
        std::thread::Builder::new()
            .spawn(fetch)
            .map_err(|cause| Error::Usage(format!("cannot start a thread: {cause}")))?;
        let first = self.receive(&receiver);
        *lock(&self.rest) = Some(receiver);
        first
    }

    fn receive(&self, receiver: &Receiver<Message>) -> Message {
        receiver.recv().unwrap_or_else(|_| Err(broke_off(&self.name, "its data is damaged")))
    }
}

pub fn broke_off(name: &str, cause: &str) -> Error {
    Code::Incomplete.because(format!("{name}: it broke off before its end{QUOTED_CAUSE}{}", cause.trim()))
}
