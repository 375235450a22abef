//! Data that extensions keep in memory, by its type.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use parking_lot::Mutex;

use crate::Host;

type AnyValue = Arc<dyn Any + Send + Sync>;
type Slot = (Host, TypeId, AnyValue);

#[derive(Default)]
pub(crate) struct Scratch(Mutex<Vec<Slot>>);

impl Scratch {
    pub fn get<T: Default + Send + Sync + 'static>(&self, extension: &Host) -> Arc<T> {
        let value = self.get_any(extension, TypeId::of::<T>(), || Arc::new(T::default()));
        value.downcast().unwrap_or_default()
    }

    fn get_any(&self, extension: &Host, type_id: TypeId, new: fn() -> AnyValue) -> AnyValue {
        let mut slots = self.0.lock();
        // In a child run, two agents may each have an extension of this name.
        let is_it = |(owner, id, _): &&Slot| {
            *id == type_id
                && owner.name() == extension.name()
                && Arc::ptr_eq(owner.shared(), extension.shared())
        };
        if let Some((.., value)) = slots.iter().find(is_it) {
            return value.clone();
        }
        let value = new();
        slots.push((extension.clone(), type_id, value.clone()));
        value
    }
}
