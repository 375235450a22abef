//! Data that extensions keep in memory, by its type.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use parking_lot::Mutex;

type Slot = (String, TypeId, Arc<dyn Any + Send + Sync>);

#[derive(Default)]
pub(crate) struct Scratch(Mutex<Vec<Slot>>);

impl Scratch {
    pub fn get<T: Default + Send + Sync + 'static>(&self, extension: &str) -> Arc<T> {
        let mut slots = self.0.lock();
        let is_it = |(owner, id, _): &&Slot| owner == extension && *id == TypeId::of::<T>();
        let found = slots.iter().find(is_it);
        let found = found.and_then(|(.., value)| value.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let value = Arc::new(T::default());
            slots.push((extension.to_owned(), TypeId::of::<T>(), value.clone()));
            value
        })
    }
}
