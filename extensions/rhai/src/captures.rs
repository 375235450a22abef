//! Gives each call its own copy of the variables that its closure captured.
//!
//! Rhai's closures share what they capture, so one session would see what another wrote, and calls
//! that run side by side would race.

use rhai::{Array, Dynamic, FnPtr, Map};

/// The captured variables copied so far, by the address of the original. Closures that shared a
/// variable share its copy.
#[derive(Default)]
pub(crate) struct CapturedCopies(Vec<(usize, Dynamic)>);

impl CapturedCopies {
    pub fn function(&mut self, function: &FnPtr) -> FnPtr {
        let mut function = function.clone();
        for captured in function.iter_curry_mut() {
            *captured = self.value(captured);
        }
        function
    }

    pub fn value(&mut self, value: &Dynamic) -> Dynamic {
        if value.is_shared() {
            self.variable(value)
        } else if let Ok(items) = value.as_array_ref() {
            let items: Array = items.iter().map(|item| self.value(item)).collect();
            items.into()
        } else if let Ok(map) = value.as_map_ref() {
            let copy = |(key, item): (&_, _)| (Clone::clone(key), self.value(item));
            map.iter().map(copy).collect::<Map>().into()
        } else if let Some(function) = value.read_lock::<FnPtr>() {
            self.function(&function).into()
        } else {
            value.clone()
        }
    }

    fn variable(&mut self, variable: &Dynamic) -> Dynamic {
        // Nothing writes to an original once the script has loaded, so this lock never fails.
        let Some(original) = variable.read_lock::<Dynamic>() else {
            return Dynamic::UNIT;
        };
        let address = std::ptr::from_ref(&*original).addr();
        if let Some((_, copy)) = self.0.iter().find(|(of, _)| *of == address) {
            return copy.clone();
        }
        let mut copy = Dynamic::UNIT.into_shared();
        self.0.push((address, copy.clone()));
        let content = self.value(&original);
        if let Some(mut slot) = copy.write_lock::<Dynamic>() {
            *slot = if original.is_read_only() {
                content.into_read_only()
            } else {
                content
            };
        }
        copy
    }

    /// Empties the copies, since a closure that captured itself would never be freed.
    pub fn release(self) {
        for (_, mut copy) in self.0 {
            if let Some(mut slot) = copy.write_lock::<Dynamic>() {
                *slot = Dynamic::UNIT;
            }
        }
    }
}
