//! One query's rows, within a deadline. A driver's calls cannot be interrupted, so they run on a thread of their own.

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    thread,
    time::Duration,
};

use adbc_core::{
    CancelHandle, Connection as _, Statement as _,
    error::{Error as DriverError, Status},
};
use adbc_driver_manager::{ManagedConnection, ManagedStatement};
use arrow::{array::RecordBatch, datatypes::SchemaRef};
use chrono_tz::Tz;

use super::{Dialect, Warehouse, driver::Options};
use crate::{
    model::{
        Error, Result,
        wording::{clipped, printable},
    },
    source::{
        Watched,
        deadline::{Deadline, Limit, PAUSES_BEFORE_RETRIES},
    },
};

/// A warehouse may have to wake up or queue a query, and no driver tells that it is at work.
const LONGEST_SILENT_QUERY: Duration = Duration::from_secs(300);
/// A driver's error can hold a whole query.
const LONGEST_CAUSE: usize = 400;

enum Step {
    /// The query is about to run, and this stops it.
    Connected(Box<dyn CancelHandle>),
    Columns(SchemaRef),
    Rows(RecordBatch),
    End,
}

type Steps = SyncSender<std::result::Result<Step, String>>;

fn statement(connection: &mut ManagedConnection, query: &str) -> std::result::Result<ManagedStatement, DriverError> {
    let mut statement = connection.new_statement()?;
    statement.set_sql_query(query).map(|()| statement)
}

/// The work of the driver's thread.
struct Query {
    warehouse: Warehouse,
    options: Options,
    text: String,
    zone: Tz,
}

impl Query {
    fn connect(&self) -> std::result::Result<ManagedConnection, String> {
        let (mut driver, mut pauses) = (self.warehouse.driver()?, PAUSES_BEFORE_RETRIES.into_iter());
        loop {
            match (self.options.connect(&mut driver), pauses.next()) {
                (Err(DriverError { status: Status::IO | Status::Timeout, .. }), Some(pause)) => thread::sleep(pause),
                (outcome, _) => return outcome.map_err(cause_of),
            }
        }
    }

    /// It ends early once nobody listens.
    fn run(&self, connection: &mut ManagedConnection, steps: &Steps) -> std::result::Result<(), DriverError> {
        let (dialect, mut text) = (self.warehouse.dialect, self.text.clone());
        for setting in dialect.preamble(self.zone) {
            statement(connection, &setting)?.execute_update()?;
        }
        if dialect == Dialect::Sqlite {
            let columns = statement(connection, &format!("SELECT * FROM ({text}\n) LIMIT 0"))?.execute()?.schema();
            text = dialect.as_text(&text, columns.fields().iter().map(|field| field.name().as_str()));
        }
        let mut statement = statement(connection, &text)?;
        if steps.send(Ok(Step::Connected(statement.get_cancel_handle()))).is_err() {
            return Ok(());
        }
        let batches = statement.execute()?;
        let columns = Ok(Step::Columns(batches.schema()));
        for step in [columns].into_iter().chain(batches.map(|batch| batch.map(Step::Rows))).chain([Ok(Step::End)]) {
            if steps.send(Ok(step?)).is_err() {
                break;
            }
        }
        Ok(())
    }
}

fn cause_of(DriverError { message, .. }: DriverError) -> String {
    message
}

pub struct Rows {
    /// Such as `read from adbc://sqlite`, to follow "cannot".
    doing: String,
    options: Options,
    steps: Receiver<std::result::Result<Step, String>>,
    /// It is only waited for once it has been given up on, which keeps it from being begun again while it hangs.
    worker: Option<Watched<()>>,
    deadline: Deadline,
    cancel: Option<Box<dyn CancelHandle>>,
}

impl Rows {
    /// Runs a query, and gives its columns.
    pub fn of(warehouse: &Warehouse, text: String, zone: Tz) -> Result<(Self, SchemaRef)> {
        let doing = format!("read from adbc://{}", warehouse.name);
        let options = warehouse.options().map_err(|cause| Error::invalid(format!("cannot {doing}: {cause}")))?;
        let ((sender, steps), what) = (mpsc::sync_channel(1), format!("{doing} ({})", clipped(&text, LONGEST_CAUSE)));
        let query = Query { warehouse: warehouse.clone(), options: options.clone(), text, zone };
        let worker = Watched::begin(what, move |_| {
            let outcome =
                query.connect().and_then(|mut connection| query.run(&mut connection, &sender).map_err(cause_of));
            outcome.err().into_iter().for_each(|cause| drop(sender.send(Err(cause))));
            Ok(())
        });
        let deadline = Deadline::start(warehouse.timeout);
        let mut rows = Self { doing, options, steps, worker: Some(worker), deadline, cancel: None };
        loop {
            if let Step::Columns(columns) = rows.step()? {
                return Ok((rows, columns));
            }
        }
    }

    pub fn next(&mut self) -> Result<Option<RecordBatch>> {
        Ok(if let Step::Rows(batch) = self.step()? { Some(batch) } else { None })
    }

    fn step(&mut self) -> Result<Step> {
        self.deadline.note_progress();
        let step = match self.deadline.time_left() {
            Duration::ZERO => Err(RecvTimeoutError::Timeout),
            left => self.steps.recv_timeout(left),
        };
        let cause = match step {
            Ok(Ok(Step::Connected(cancel))) => {
                self.cancel = Some(cancel);
                if self.deadline.heeds_progress() {
                    self.deadline = Deadline::of(Limit::Silence(LONGEST_SILENT_QUERY));
                }
                return self.step();
            }
            Ok(Ok(step)) => return Ok(step),
            Ok(Err(cause)) => self.options.without_secrets(cause).split_whitespace().collect::<Vec<_>>().join(" "),
            Err(RecvTimeoutError::Timeout) => {
                self.give_up();
                self.deadline.limit().to_string()
            }
            Err(RecvTimeoutError::Disconnected) => {
                self.worker.take().map(|worker| worker.wait(None)).transpose()?;
                "the driver ended abnormally".to_owned()
            }
        };
        Err(Error::Io(format!("cannot {}: {}", self.doing, printable(&clipped(&cause, LONGEST_CAUSE)))))
    }

    /// Stops the query, which a warehouse would go on charging for. That may hang as the query does.
    fn give_up(&mut self) {
        self.steps = mpsc::sync_channel(0).1;
        if let Some(cancel) = self.cancel.take() {
            thread::spawn(move || cancel.try_cancel());
        }
        self.worker.take().into_iter().for_each(|worker| drop(worker.wait(Some(Duration::ZERO))));
    }
}
