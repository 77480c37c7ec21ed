//! Everywhere that one recording's results go. One that fails leaves the others alone.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use profiled_spec::{Kind, Output, Plan};

use super::memstats::Memstats;
use crate::Error;
use crate::collect::{HeapTotals, TraceSink};
use crate::error::Errors;
use crate::sink::file::{Format, Stage, Target, Written, has_file};
use crate::sink::results::Results;
use crate::sink::trace::{self, Finished, Stream};
use crate::sink::web;

pub(super) struct Sinks {
    errors: Errors,
    /// The first failure since [`Sinks::take_failure`], even if it has been reported before.
    failure: Option<Error>,
    files: Vec<FileSink>,
    memstats: Vec<Memstats>,
    /// The trace of a recording with `files=off`.
    trace_in_memory: Option<Stream>,
    #[cfg(feature = "push")]
    push: Option<crate::sink::push::Client>,
    pub server: Option<web::Server>,
}

struct FileSink {
    target: Target,
    stream: Option<Stream>,
    /// Whether the stream has a file open.
    streaming: bool,
}

/// What the end of a period has left.
#[derive(Default)]
pub(super) struct Closed {
    pub files: Vec<Written>,
    pub trace: Option<Finished>,
}

impl Sinks {
    /// Claims files and ports. With `strict` one that fails is an error; without, it is left out.
    pub(super) fn claim(
        plan: &Plan,
        owner: Option<&str>,
        strict: bool,
        errors: &Errors,
    ) -> Result<Self, Error> {
        let mut sinks = Self {
            errors: errors.clone(),
            failure: None,
            files: Vec::new(),
            memstats: Vec::new(),
            trace_in_memory: None,
            #[cfg(feature = "push")]
            push: None,
            server: None,
        };
        for output in &plan.outputs {
            match sinks.add(plan, output, owner) {
                Err(error) if strict => return Err(error),
                Err(error) => errors.report(error),
                Ok(()) => {}
            }
        }
        Ok(sinks)
    }

    fn add(&mut self, plan: &Plan, output: &Output, owner: Option<&str>) -> Result<(), Error> {
        let address = output.target.as_deref();
        let target = has_file(plan, output)
            .then(|| Target::new(plan, output, owner))
            .transpose()?;
        match (output.kind, target) {
            (Kind::Web, _) => self.server = Some(web::Server::start(address, plan, &self.errors)?),
            #[cfg(feature = "push")]
            (Kind::Push, _) => {
                self.push = Some(crate::sink::push::Client::start(
                    address.unwrap_or_default(),
                    plan,
                    &self.errors,
                )?);
            }
            (Kind::Memstats, target) => self.memstats.push(Memstats::new(target)),
            (_, Some(target)) if target.format == Format::Svg && !cfg!(feature = "svg") => {
                super::say_lacking(address.unwrap_or_default(), "svg");
            }
            (_, Some(target)) => self.files.push(FileSink {
                target,
                stream: None,
                streaming: false,
            }),
            (Kind::Trace, None) => {
                let stream = Stream::in_memory(plan.max_size, &self.errors);
                self.trace_in_memory = Some(
                    stream.map_err(|cause| Error::io(format_args!("start the trace"), &cause))?,
                );
            }
            (_, None) => {}
        }
        Ok(())
    }

    /// Takes over the files, now that the recording is sure to start, and gives the traces' sink.
    pub(super) fn open(&mut self, plan: &Plan) -> Option<Arc<Mutex<dyn TraceSink>>> {
        let errors = &self.errors;
        let succeeds =
            |result: Result<(), Error>| result.map_err(|error| errors.report(error)).is_ok();
        self.files
            .retain_mut(|file| succeeds(file.open(plan, errors)));
        self.memstats.retain_mut(|it| {
            it.target
                .as_mut()
                .is_none_or(|target| succeeds(target.take_over(plan.quiet)))
        });
        let streams = self.files.iter().filter_map(|file| file.stream.as_ref());
        trace::sink_of(&streams.chain(&self.trace_in_memory).collect::<Vec<_>>())
    }

    /// Whether anything is written or sent, so that the end of the process matters.
    pub(super) fn has_any(&self) -> bool {
        #[cfg(feature = "push")]
        if self.push.is_some() {
            return true;
        }
        !self.files.is_empty() || !self.memstats.is_empty()
    }

    pub(super) fn has_regular_files(&self) -> bool {
        self.files.iter().any(|file| file.target.is_regular())
    }

    pub(super) fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }

    /// Names the files of the period that starts now.
    pub(super) fn begin_period(&mut self) {
        self.each_file(&mut |file| {
            if !file.streaming {
                file.target.begin_period();
                if let Some(stream) = &file.stream {
                    stream.reopen(file.target.destination()?);
                    file.streaming = true;
                }
            }
            Ok(())
        });
    }

    /// Rewrites the pprof files, in case the process is killed.
    pub(super) fn checkpoint(&mut self, results: &Results) {
        self.each_file(&mut |file| {
            if file.target.takes_checkpoints() {
                file.target.write(results, Stage::Unfinished)
            } else {
                Ok(())
            }
        });
    }

    /// Names the samples that the traces hold back, and puts all of them on disk.
    pub(super) fn checkpoint_traces(&self) {
        let streaming = self.files.iter().filter(|file| file.streaming);
        streaming
            .filter_map(|file| file.stream.as_ref())
            .for_each(Stream::checkpoint);
    }

    /// Writes every regular file with what there is so far, and gives their paths.
    pub(super) fn flush(&mut self, results: &Results, stage: Stage) -> Vec<PathBuf> {
        self.checkpoint_traces();
        let mut paths = Vec::new();
        self.each_file(&mut |file| {
            if file.target.is_regular() {
                file.target.write(results, stage)?;
                paths.push(file.target.destination()?.path().to_owned());
            }
            Ok(())
        });
        paths
    }

    /// Completes the period's files. Without `results`, between periods, only a trace can be open.
    pub(super) fn end_period(&mut self, results: Option<&Results>) -> Closed {
        let mut closed = Closed::default();
        self.each_file(&mut |file| {
            let whole = match (&file.stream, results) {
                (Some(stream), _) if file.streaming => {
                    file.streaming = false;
                    closed.trace.insert(stream.finish()).written
                }
                (None, Some(results)) => file
                    .target
                    .write(results, Stage::Unfinished)
                    .map(|()| true)?,
                _ => false,
            };
            if whole {
                closed.files.push(file.target.end_period()?);
            }
            Ok(())
        });
        #[cfg(feature = "push")]
        if let Some((push, results)) = self.push.as_ref().zip(results) {
            push.send(results.snapshot());
        }
        closed
    }

    /// Completes what lasts for the whole recording. `died` leaves the `.limit` files unfinished.
    pub(super) fn end(&mut self, closed: &mut Closed, died: bool) {
        let logs = self
            .memstats
            .iter_mut()
            .filter_map(|it| it.target.as_mut()?.end_period().ok());
        closed.files.extend(logs.filter(|log| log.path.exists()));
        if !died {
            closed.files.extend(
                self.files
                    .iter_mut()
                    .filter_map(|file| file.target.finish_limit()),
            );
        }
        if let Some(stream) = &self.trace_in_memory {
            closed.trace = Some(stream.finish());
        }
    }

    /// Writes the heap profiles of a passed limit, and gives their paths.
    pub(super) fn write_limit(&mut self, results: &Results) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        self.each_file(&mut |file| {
            if file.target.output.kind == Kind::Mem && file.target.is_regular() {
                paths.push(file.target.write_limit(results)?);
            }
            Ok(())
        });
        paths
    }

    pub(super) fn write_memstats(&mut self, heap: &dyn Fn() -> HeapTotals) {
        for memstats in &mut self.memstats {
            if let Err(error) = memstats.write_line(&heap()) {
                self.failure.get_or_insert_with(|| error.clone());
                self.errors.report(error);
            }
        }
    }

    fn each_file(&mut self, work: &mut dyn FnMut(&mut FileSink) -> Result<(), Error>) {
        for file in &mut self.files {
            if let Err(error) = work(file) {
                self.failure.get_or_insert_with(|| error.clone());
                self.errors.report_about(&file.target.topic(), error);
            }
        }
    }
}

impl FileSink {
    fn open(&mut self, plan: &Plan, errors: &Errors) -> Result<(), Error> {
        self.target.take_over(plan.quiet)?;
        if self.target.output.kind == Kind::Trace {
            let stream = Stream::create(self.target.destination()?, plan, errors);
            self.stream = Some(stream.map_err(|cause| self.target.failure(&cause))?);
            self.streaming = true;
        }
        Ok(())
    }
}
