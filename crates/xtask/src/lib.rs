//! Set-up, serving, tests and benchmarks. The browser tests use the server and the browser here too.

pub mod bench;
pub mod browser;
pub mod checks;
pub mod class;
pub mod driver;
pub mod page;
pub mod server;
pub mod shell;
pub mod site;
mod toolchain;
mod tools;
mod wasm;
