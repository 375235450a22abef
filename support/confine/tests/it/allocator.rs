//! Makes every test here also prove that a child does not allocate between `fork` and `exec`.
#![allow(unsafe_code)] // An allocator, and system calls.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicU32, Ordering},
};

#[global_allocator]
static ALLOCATOR: ParentOnly = ParentOnly(AtomicU32::new(0));

/// Holds the id of the process that allocated first, and ends any other that uses it.
struct ParentOnly(AtomicU32);

impl ParentOnly {
    fn check(&self) {
        let id = std::process::id();
        let first = self.0.swap(id, Ordering::Relaxed);
        if first != 0 && first != id {
            // SAFETY: takes no pointers.
            unsafe { libc::_exit(99) }
        }
    }
}

// SAFETY: all the work is left to the system's allocator.
unsafe impl GlobalAlloc for ParentOnly {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.check();
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.check();
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}
