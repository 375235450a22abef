use std::fmt;

use crate::Error;

/// The means of confinement that a system offers.
///
/// The default value offers none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Support {
    /// The version of Landlock's interface; 0 without Landlock.
    pub landlock: u32,
    /// Whether system calls can be filtered.
    pub seccomp: bool,
    /// Whether a process can be given a read-only view of the file system.
    pub mount_namespaces: bool,
}

/// Something that a system would need in order to supervise or confine a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// Unix process groups, without which no process is started at all.
    ProcessGroups,
    /// Landlock, which restricts files.
    Landlock,
    /// A way to stop a process from emptying a file that it may not write.
    TruncationControl,
    /// seccomp, which restricts sockets.
    Seccomp,
    /// Mount namespaces, which make exceptions inside an allowed folder.
    MountNamespaces,
}

impl Support {
    /// Asks the running kernel. This starts one short-lived process.
    pub fn detect() -> Self {
        #[cfg(target_os = "linux")]
        return crate::linux::detect();
        #[cfg(not(target_os = "linux"))]
        Self::default()
    }

    /// Whether a policy can be enforced with these means.
    ///
    /// # Errors
    /// [`Error::Unsupported`], with all that is missing.
    pub fn check(&self) -> Result<(), Error> {
        let mut missing = Vec::new();
        match self.landlock {
            0 => missing.push(Missing::Landlock),
            1 | 2 if !self.mount_namespaces => missing.push(Missing::TruncationControl),
            _ => {}
        }
        if !self.seccomp {
            missing.push(Missing::Seccomp);
        }
        if missing.is_empty() {
            Ok(())
        } else {
            Err(Error::Unsupported(missing))
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ProcessGroups => "Unix process groups (on Windows, use WSL)",
            Self::Landlock => {
                "Landlock, to restrict files (Linux 5.13 or later, with `landlock` in its `lsm=` list)"
            }
            Self::TruncationControl => {
                "a way to stop files being emptied (Linux 6.2 or later, or user namespaces)"
            }
            Self::MountNamespaces => "mount namespaces, to protect part of a folder",
            Self::Seccomp => {
                "seccomp filters, to restrict sockets (Linux on x86-64, AArch64 or RISC-V 64)"
            }
        })
    }
}
