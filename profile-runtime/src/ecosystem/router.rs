//! The `/debug/pprof/` endpoints inside the program's own axum server.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{self, Uri};
use axum::routing::get;
use profiled_spec::Config;
use tokio::sync::{Semaphore, oneshot};

use crate::sink::web::{Endpoints, ROOT, Request, Response};
use crate::{Error, thread_state};

/// Requests that are answered at one time, each on a thread of ours.
const MAX_REQUESTS: usize = 32;

/// The `/debug/pprof/` endpoints, to merge into an axum server.
///
/// `options` is a spec or a [`Config`], of which only options such as `hz`, `rate` and `cmdline`
/// count; `""` takes the defaults. `mem`, `lock` and `block` are recorded for as long as the router
/// lives. Whoever can reach these routes can profile the program, so serve them on a private port
/// or behind your own authentication. With `PROFILED=off` the router is empty.
///
/// ```
/// # use profiled_runtime as profiled;
/// let app: axum::Router = axum::Router::new().merge(profiled::router("")?);
/// # Ok::<(), profiled::Error>(())
/// ```
///
/// # Errors
/// If the spec has a mistake, or the collectors can't start.
pub fn router<S: Clone + Send + Sync + 'static>(
    options: impl Into<Config>,
) -> Result<Router<S>, Error> {
    let _own = thread_state::own_work();
    let Some(plan) = crate::guard::plans_of(&options.into())?.into_iter().next() else {
        return Ok(Router::new());
    };
    let endpoints = Endpoints::open(&plan)
        .map_err(|cause| Error::io(format_args!("start the collectors"), &cause))?;
    let (endpoints, room) = (Arc::new(endpoints), Arc::new(Semaphore::new(MAX_REQUESTS)));
    let handler = move |uri: Uri, body: Bytes| {
        let (path, query) = (uri.path().into(), uri.query().unwrap_or_default().into());
        let request = Request {
            path,
            query,
            body: body.into(),
        };
        let answer = answer(endpoints.clone(), room.clone(), request);
        async {
            convert(
                answer
                    .await
                    .unwrap_or_else(|| Response::error(503, "too busy; try again later")),
            )
        }
    };
    let methods = get(handler.clone()).post(handler);
    let paths = [ROOT.trim_end_matches('/'), ROOT, &format!("{ROOT}{{name}}")];
    Ok(paths.iter().fold(Router::new(), |router, path| {
        router.route(path, methods.clone())
    }))
}

/// Off the runtime's threads, as an answer can take as long as the request asks.
async fn answer(
    endpoints: Arc<Endpoints>,
    room: Arc<Semaphore>,
    request: Request,
) -> Option<Response> {
    let place = room.try_acquire_owned().ok()?;
    // A client that hangs up drops this future, and with it `_present`, which ends the wait.
    let ((_present, presence), (reply, response)) = (mpsc::channel::<()>(), oneshot::channel());
    let work = move || {
        let wait = |time| presence.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        _ = reply.send(endpoints.answer(&request, &wait));
        drop(place);
    };
    thread_state::spawn("profiled-web", work).ok()?;
    response.await.ok()
}

fn convert(response: Response) -> http::Response<Body> {
    let head = http::Response::builder().status(response.status);
    let head = response
        .headers
        .iter()
        .fold(head, |head, (name, value)| head.header(*name, value));
    head.body(response.body.into()).unwrap_or_default()
}
