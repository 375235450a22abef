//! Memory through an agent, judged by the requests that its models get and by the files.
#![cfg(test)]

mod background;
mod curator;
mod files;
mod prompt;
mod support;
mod tools;
mod users;
