//! The site as `cargo xtask serve` first has it: one build of the worker, and models that are still coming.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use xtask::preview::waiting_for_models;

use super::*;

fn with_one_worker(router: Router) -> Router {
    router.layer(from_fn(async |request: Request, next: Next| {
        let path = request.uri().path();
        let is_missing = path.contains("/engine") && !path.contains("/simd-threads/");
        if is_missing { StatusCode::NOT_FOUND.into_response() } else { next.run(request).await }
    }))
}

#[tokio::test]
async fn the_one_worker_runs_on_many_cores_or_one() -> Result<()> {
    let worker = format!("{}/worker.js", site::code_folder()?);
    for (cores, threads) in [(2, "2 threads"), (1, "1 thread")] {
        let device = format!("Object.defineProperty(navigator, 'hardwareConcurrency', {{ value: {cores} }});\n");
        let script =
            ([("content-type", "text/javascript")], device + &std::fs::read_to_string(site::folder().join(&worker))?);
        let files = server::files(&site::folder()).route(&format!("/{worker}"), axum::routing::get(script));
        let visit = Visit::to(server::isolated(with_one_worker(files))).await?;
        visit.load(SMALL).await?;
        visit.set("Length", "12").await?;
        visit.send("What is the capital of France?").await?;
        assert!(visit.replies("profile").await?[0].contains("Paris"));
        assert!(visit.text(".model").await?.ends_with(threads));
    }
    Ok(())
}

#[tokio::test]
async fn a_model_that_is_still_being_fetched_is_waited_for() -> Result<()> {
    let (folder, (more_may_come, fetching)) = (tempfile::tempdir()?, tokio::sync::watch::channel(()));
    let server = Server::start(waiting_for_models(folder.path(), fetching), 0).await?;
    let (port, manifest) = (server.port, twofold_catalogue::parts::Manifest::path(SMALL));
    let get = |path: String| tokio::task::spawn_blocking(move || serve_a_class::get(port, &path));

    let early = get(manifest.clone());
    assert!(get("models/other/manifest.json".into()).await??.0.contains("404"));
    tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    std::fs::create_dir_all(folder.path().join("models").join(SMALL))?;
    std::fs::write(folder.path().join(manifest), "here")?;
    more_may_come.send(())?;
    assert_eq!(early.await??.1, b"here");

    let largest = twofold_catalogue::parts::Manifest::path("smollm2-1.7b");
    assert!(get(largest.clone()).await??.0.contains("503"));
    drop(more_may_come);
    assert!(get(largest).await??.0.contains("404"));
    Ok(())
}
