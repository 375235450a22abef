//! The system calls that would get around the file rules. See `seccomp(2)`.

// Hundreds of `SYS_` and `BPF_` constants.
use libc::*;

use super::{check, landlock::SCOPES_SIGNALS};
use crate::{Policy, Support};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xC000_00B7;
#[cfg(target_arch = "riscv64")]
const ARCHITECTURE: u32 = 0xC000_00F3;

/// `mseal`. Later calls look absent, as on an older kernel, so that a new one opens no hole. That
/// also covers the x32 numbers.
const NEWEST_KNOWN: u32 = 462;
const FCHMODAT2: c_long = 452;

#[rustfmt::skip]
const ALWAYS_DENIED: &[c_long] = &[
    // Leaving the group.
    SYS_setsid, SYS_setpgid,
    // Reaching into other processes.
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_process_madvise, SYS_pidfd_getfd,
    SYS_migrate_pages, SYS_move_pages, SYS_ioprio_set, SYS_perf_event_open,
    // Stores and channels that have no path.
    SYS_add_key, SYS_request_key, SYS_keyctl, SYS_mq_open, SYS_mq_unlink, SYS_syslog,
    SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
    SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl,
    // Other views of the system.
    SYS_unshare, SYS_setns, SYS_mount, SYS_umount2, SYS_pivot_root, SYS_open_tree, SYS_move_mount,
    SYS_mount_setattr, SYS_fsopen, SYS_fspick, SYS_open_by_handle_at, SYS_fanotify_init,
    SYS_bpf, SYS_userfaultfd,
];

/// A filter cannot see what these are asked to do. Programs fall back when they seem absent.
const ABSENT: &[c_long] = &[
    SYS_io_uring_setup,
    SYS_io_uring_enter,
    SYS_io_uring_register,
    SYS_clone3,
];

#[rustfmt::skip]
const ONLY_ON_ITSELF: &[c_long] = &[
    SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam,
    SYS_sched_setattr,
];

#[rustfmt::skip]
const CHANGING_METADATA: &[c_long] = &[
    SYS_fchmod, SYS_fchmodat, FCHMODAT2, SYS_fchown, SYS_fchownat,
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
    #[cfg(target_arch = "x86_64")] SYS_chmod,
    #[cfg(target_arch = "x86_64")] SYS_chown,
    #[cfg(target_arch = "x86_64")] SYS_lchown,
    #[cfg(target_arch = "x86_64")] SYS_utime,
    #[cfg(target_arch = "x86_64")] SYS_utimes,
    #[cfg(target_arch = "x86_64")] SYS_futimesat,
];

/// Stands for the child's process id, which is known only after `fork`.
const OWN_ID: u32 = 0x7FFF_FF00;

pub(super) fn available() -> bool {
    let action = SECCOMP_RET_KILL_PROCESS;
    // SAFETY: the call reads one `u32`.
    unsafe { syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &raw const action) == 0 }
}

/// A test of the lower half of a call's argument, given by its position.
#[derive(Clone, Copy)]
enum Arg {
    Is(u32, u32),
    IsNot(u32, u32),
    HasAny(u32, u32),
    /// As `IsNot`, for the upper half.
    UpperIsNot(u32, u32),
    /// As `Is`, for a socket's type without its flags.
    TypeIs(u32, u32),
}

pub(super) struct Filter(Vec<sock_filter>);

impl Filter {
    pub(super) fn new(policy: &Policy, support: Support) -> Self {
        let mut filter = Self(vec![
            load(4),
            jump(BPF_JEQ, ARCHITECTURE, 1, 0),
            give(SECCOMP_RET_KILL_PROCESS),
            load(0),
            jump(BPF_JGT, NEWEST_KNOWN, 0, 1),
            fail(ENOSYS),
        ]);
        filter.refuse_all(ALWAYS_DENIED, EPERM);
        filter.refuse_all(ABSENT, ENOSYS);
        filter.keep_to_itself();
        filter.restrict_sockets(policy);
        if support.landlock < SCOPES_SIGNALS {
            filter.restrict_signals();
        }
        if !support.mount_namespaces {
            filter.freeze_metadata();
        }
        filter.0.push(give(SECCOMP_RET_ALLOW));
        filter
    }

    /// For the child: enforces the filter.
    pub(super) fn enter(&mut self) -> std::io::Result<()> {
        let id = std::process::id();
        for instruction in &mut self.0 {
            if instruction.k == OWN_ID {
                instruction.k = id;
            } else if instruction.k == OWN_ID.wrapping_neg() {
                instruction.k = id.wrapping_neg();
            }
        }
        let program = sock_fprog {
            len: self.0.len() as u16,
            filter: self.0.as_mut_ptr(),
        };
        // SAFETY: `program` points at `len` instructions.
        check(unsafe { syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &raw const program) })
            .map(drop)
    }

    fn keep_to_itself(&mut self) {
        const TYPE_INTO_TERMINAL: [u32; 2] = [0x5412, 0x541C]; // TIOCSTI, TIOCLINUX
        const ELSEWHERE: c_int = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_PARENT;
        for &call in ONLY_ON_ITSELF {
            self.refuse(call, &[Arg::IsNot(0, 0), Arg::IsNot(0, OWN_ID)], EPERM);
        }
        self.refuse(SYS_setpriority, &[Arg::IsNot(0, 0)], EPERM);
        self.refuse(
            SYS_setpriority,
            &[Arg::IsNot(1, 0), Arg::IsNot(1, OWN_ID)],
            EPERM,
        );
        self.refuse(SYS_clone, &[Arg::HasAny(0, ELSEWHERE as u32)], EPERM);
        self.refuse_commands(SYS_ioctl, &TYPE_INTO_TERMINAL);
    }

    fn restrict_sockets(&mut self, policy: &Policy) {
        let other_than = |family: c_int| Arg::IsNot(0, family as u32);
        let mut other_family = Vec::new();
        if policy.network {
            // Name resolution asks netlink which addresses this machine has.
            other_family.extend([AF_INET, AF_INET6, AF_NETLINK].map(other_than));
            let not_routes = [
                Arg::Is(0, AF_NETLINK as u32),
                Arg::IsNot(2, NETLINK_ROUTE as u32),
            ];
            self.refuse(SYS_socket, &not_routes, EACCES);
        }
        if policy.unix_sockets {
            other_family.push(other_than(AF_UNIX));
        } else {
            // Runtimes use connected pairs as pipes. One of datagrams could send to any address.
            for kind in [SOCK_DGRAM, SOCK_RAW] {
                self.refuse(SYS_socketpair, &[Arg::TypeIs(1, kind as u32)], EACCES);
            }
        }
        self.refuse(SYS_socket, &other_family, EACCES);
        self.refuse(SYS_socketpair, &[other_than(AF_UNIX)], EACCES);
        if other_family.is_empty() {
            self.refuse_all(&[SYS_bind, SYS_connect], EACCES);
        }
    }

    /// Without Landlock's help, the only targets known to be inside are the leader and its group.
    fn restrict_signals(&mut self) {
        const SET_OWNER_BY_FCNTL: [u32; 2] = [8, 15]; // F_SETOWN, F_SETOWN_EX
        const SET_OWNER_BY_IOCTL: [u32; 2] = [0x8901, 0x8902]; // FIOSETOWN, SIOCSPGRP
        let outside = [0, OWN_ID, OWN_ID.wrapping_neg()].map(|id| Arg::IsNot(0, id));
        for call in [
            SYS_kill,
            SYS_tkill,
            SYS_tgkill,
            SYS_rt_sigqueueinfo,
            SYS_rt_tgsigqueueinfo,
        ] {
            self.refuse(call, &outside, EPERM);
        }
        self.refuse(SYS_pidfd_send_signal, &[], EPERM);
        // A descriptor's owner is sent SIGIO.
        self.refuse_commands(SYS_fcntl, &SET_OWNER_BY_FCNTL);
        self.refuse_commands(SYS_ioctl, &SET_OWNER_BY_IOCTL);
    }

    /// Without read-only mounts, these cannot be allowed for some files only.
    fn freeze_metadata(&mut self) {
        const SET_FLAGS: [u32; 2] = [0x4008_6602, 0x401C_5820]; // FS_IOC_SETFLAGS, _FSSETXATTR
        self.refuse_all(CHANGING_METADATA, EPERM);
        self.refuse_commands(SYS_ioctl, &SET_FLAGS);
        // What `touch` does stays: no path and no times, so an open file and the present.
        for position in [1, 2] {
            self.refuse(SYS_utimensat, &[Arg::IsNot(position, 0)], EPERM);
            self.refuse(SYS_utimensat, &[Arg::UpperIsNot(position, 0)], EPERM);
        }
    }

    fn refuse_all(&mut self, calls: &[c_long], error: c_int) {
        for &call in calls {
            self.refuse(call, &[], error);
        }
    }

    fn refuse_commands(&mut self, call: c_long, commands: &[u32]) {
        for &command in commands {
            self.refuse(call, &[Arg::Is(1, command)], EPERM);
        }
    }

    /// Makes `call` fail with `error` when all of `tests` hold.
    fn refuse(&mut self, call: c_long, tests: &[Arg], error: c_int) {
        let arg = |position: u32| 16 + 8 * position;
        // Built backwards, so that the distance to the next rule is the length so far.
        let mut rule = vec![fail(error)];
        for &test in tests {
            let skip = rule.len() as u8;
            match test {
                Arg::Is(at, value) => rule.extend([jump(BPF_JEQ, value, 0, skip), load(arg(at))]),
                Arg::IsNot(at, value) => {
                    rule.extend([jump(BPF_JEQ, value, skip, 0), load(arg(at))])
                }
                Arg::HasAny(at, bits) => {
                    rule.extend([jump(BPF_JSET, bits, 0, skip), load(arg(at))])
                }
                Arg::UpperIsNot(at, value) => {
                    rule.extend([jump(BPF_JEQ, value, skip, 0), load(arg(at) + 4)]);
                }
                Arg::TypeIs(at, kind) => rule.extend([
                    jump(BPF_JEQ, kind, 0, skip),
                    instruction(BPF_ALU | BPF_AND | BPF_K, 0xF, 0, 0),
                    load(arg(at)),
                ]),
            }
        }
        rule.extend([jump(BPF_JEQ, call as u32, 0, rule.len() as u8), load(0)]);
        self.0.extend(rule.into_iter().rev());
    }
}

/// Loads a word of `struct seccomp_data`: the call's number, the architecture, then from 16 on the
/// arguments.
fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)
}

fn jump(test: u32, value: u32, if_so: u8, if_not: u8) -> sock_filter {
    instruction(BPF_JMP | test | BPF_K, value, if_so, if_not)
}

fn give(action: u32) -> sock_filter {
    instruction(BPF_RET | BPF_K, action, 0, 0)
}

fn fail(error: c_int) -> sock_filter {
    give(SECCOMP_RET_ERRNO | error as u32)
}

fn instruction(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    let code = code as u16;
    sock_filter { code, jt, jf, k }
}
