//! Data that extensions keep in memory, by its type.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use parking_lot::Mutex;

use crate::Host;

type Slot = (Host, TypeId, Arc<dyn Any + Send + Sync>);

#[derive(Default)]
pub(crate) struct Scratch(Mutex<Vec<Slot>>);

impl Scratch {
    pub fn get<T: Default + Send + Sync + 'static>(&self, extension: &Host) -> Arc<T> {
        let mut slots = self.0.lock();
        // In a child run, two agents may each have an extension of this name.
        let is_it = |(owner, id, _): &&Slot| {
            *id == TypeId::of::<T>()
                && owner.name() == extension.name()
                && Arc::ptr_eq(owner.shared(), extension.shared())
        };
        let found = slots.iter().find(is_it);
        let found = found.and_then(|(.., value)| value.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let value = Arc::new(T::default());
            slots.push((extension.clone(), TypeId::of::<T>(), value.clone()));
            value
        })
    }
}
