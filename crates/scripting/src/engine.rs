//! The engine's own side: the gateway's binary, started again to run one script.

mod source;
mod types;

use std::io::{self, BufRead, Write};
use std::process::ExitCode;

use rquickjs::context::EvalOptions;
use rquickjs::{Context, Ctx, Function, Object, Runtime, Value};

use crate::failure::{Bound, Thrown};
use crate::system;
use crate::wire::{ENGINE_FLAG, Job, Limits, Message};

/// Half of what a main thread has.
const STACK_BYTES: usize = 4 * 1024 * 1024;

#[derive(Debug, thiserror::Error)]
enum EngineError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    QuickJs(#[from] rquickjs::Error),
}

/// Call it first in `main`, before any thread starts. It returns `None` unless this process was started as an engine.
pub fn run_if_engine() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|flag| flag == ENGINE_FLAG)?;
    Some(serve(arguments.next()?.to_str()?).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

/// All that needs no code is done before the job is read, so that a spare engine starts at once.
fn serve(limits_json: &str) -> Result<(), EngineError> {
    let limits: Limits = serde_json::from_str(limits_json)?;
    system::restrain_self(&limits)?;
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(limits.memory_bytes);
    runtime.set_max_stack_size(STACK_BYTES);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|context, promise, reason, is_handled| {
        let tracker = context.globals().get::<_, Function<'_>>("onrejection");
        _ = tracker.and_then(|tracker| tracker.call::<_, ()>((promise, reason, is_handled)));
    })));
    let context = Context::full(&runtime)?;
    let outcome = context.with(|context| {
        let send = Function::new(context.clone(), |line: String| _ = writeln!(io::stdout(), "{line}"))?;
        let prelude = evaluate(&context, include_str!("engine/prelude.js").into(), "prelude")?;
        let host: Object<'_> = prelude.call((send, context.json_parse(limits_json)?))?;
        match serde_json::from_str(&read_line()?)? {
            Job::Run { code, arguments } => match compile(&context, &host, &code)? {
                Ok(script) => run(&context, &host, script, &arguments),
                Err(thrown) => say(&Message::Malformed(thrown)),
            },
            Job::Check(codes) => codes.iter().try_for_each(|code| {
                say(&compile(&context, &host, code)?
                    .map_or_else(Message::Malformed, |_| Message::Returned(Box::default())))
            }),
        }
    });
    // The process is about to end, which frees it all much faster.
    std::mem::forget((context, runtime));
    match outcome {
        // The prelude catches every other error.
        Err(EngineError::QuickJs(_)) => say(&Message::Exceeded(Bound::Memory)),
        outcome => outcome,
    }
}

fn evaluate<'js>(context: &Ctx<'js>, source: String, name: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(name.into()));
    context.eval_with_options(source, options)
}

fn compile<'js>(
    context: &Ctx<'js>,
    host: &Object<'js>,
    code: &str,
) -> Result<Result<Function<'js>, Thrown>, EngineError> {
    match source::as_function(code).map(|source| evaluate(context, source, "script")) {
        Err(thrown) => Ok(Err(thrown)),
        Ok(Ok(script)) => Ok(Ok(script)),
        Ok(Err(_)) => {
            let thrown = context.catch();
            let json: String = host.get::<_, Function<'_>>("describe")?.call((thrown,))?;
            Ok(Err(serde_json::from_str(&json)?))
        }
    }
}

fn run<'js>(
    context: &Ctx<'js>,
    host: &Object<'js>,
    script: Function<'js>,
    arguments: &str,
) -> Result<(), EngineError> {
    let [start, settle, fail, step] =
        ["start", "settle", "fail", "step"].map(|name| host.get::<_, Function<'js>>(name));
    let (settle, fail, step) = (settle?, fail?, step?);
    start?.call::<_, ()>((script, arguments))?;
    loop {
        if let Err(error) = context.drain_jobs() {
            fail.call::<(Value<'js>,), ()>((error.into_value(context)?,))?;
        }
        if step.call::<_, bool>(())? {
            return Ok(());
        }
        let line = read_line()?;
        let (id, rest) =
            line.split_at(line.find(['+', '-']).ok_or(io::Error::from(io::ErrorKind::InvalidData))?);
        settle.call::<_, ()>((id, rest.starts_with('+'), &rest[1..]))?;
    }
}

fn read_line() -> io::Result<String> {
    io::stdin().lock().lines().next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))
}

fn say(message: &Message) -> Result<(), EngineError> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(message)?)?)
}
