use tenon_confine::{Command, Error, Missing, Policy, Support};

use crate::{is_running, kernels, python, run, sh, writing};

#[tokio::test]
async fn a_variable_is_inherited_only_once_listed() {
    let command = || {
        sh("echo ${KEY-none} ${LANG-none} ${GIVEN-none}")
            .inherit([("PATH", "/usr/bin:/bin"), ("KEY", "k"), ("LANG", "C")])
            .env("GIVEN", "g")
    };
    run(command().confine(Policy::new()))
        .await
        .printed("none C g");
    run(command().confine(Policy::new().env(["KEY"])))
        .await
        .printed("k C g");
    run(command()).await.printed("k C g");
    run(command().hide_env(["KEY"])).await.printed("none C g");
}

#[tokio::test]
async fn another_process_cannot_be_read_signalled_or_limited() {
    let other = Command::new("sleep")
        .arg("300")
        .inherit([("PATH", "/usr/bin:/bin")]);
    let other = other.spawn().unwrap();
    let id = other.id();
    for attempt in [
        format!("open('/proc/{id}/environ').read()"),
        format!("open('/proc/{id}/cmdline').read()"),
        format!("os.kill({id}, signal.SIGCONT)"),
        format!("os.killpg({id}, signal.SIGCONT)"),
        format!("signal.pidfd_send_signal(os.pidfd_open({id}), signal.SIGCONT)"),
        format!("resource.prlimit({id}, resource.RLIMIT_CORE, (0, 0))"),
        format!("os.setpriority(os.PRIO_PROCESS, {id}, 19)"),
    ] {
        let command = || python(&format!("import os, resource, signal; {attempt}"));
        for kernel in kernels() {
            run(command().confine(Policy::new()).using(kernel))
                .await
                .was_refused();
        }
        run(command()).await.printed("");
    }
    let seize = format!(
        "import ctypes; c = ctypes.CDLL(None, use_errno=True)
print(c.ptrace(0x4206, {id}, None, None), ctypes.get_errno())"
    );
    run(python(&seize).confine(Policy::new()))
        .await
        .printed("-1 1");
    let environ = sh(&format!("cat /proc/{id}/environ"));
    run(environ.confine(Policy::new().read(["/proc"])))
        .await
        .was_refused();
    assert!(is_running(&id.to_string()));
}

#[tokio::test]
async fn a_process_can_signal_itself_on_every_kernel() {
    for kernel in kernels() {
        let command = sh("trap 'echo got' USR1; kill -USR1 $$; kill -USR1 0; kill -USR1 -$$");
        run(command.confine(Policy::new()).using(kernel))
            .await
            .printed("got\ngot\ngot");
    }
}

#[tokio::test]
async fn a_process_cannot_leave_its_group() {
    for call in ["os.setsid()", "os.setpgid(0, 0)"] {
        let command = || sh(&format!("python3 -c 'import os; {call}'; exit $?"));
        run(command().confine(Policy::new())).await.was_refused();
        run(command()).await.printed("");
    }
}

#[tokio::test]
async fn privileges_are_gone_for_good() {
    let status = Command::new("grep").args(["-E", "CapPrm|NoNewPrivs", "/proc/self/status"]);
    let ran = run(status.confine(Policy::new())).await;
    let values: Vec<_> = ran.out.split_whitespace().collect();
    let capabilities = u64::from_str_radix(values[1], 16).unwrap();
    assert_eq!((capabilities & !0b10, values[3]), (0, "1"), "{ran:?}");
}

#[tokio::test]
async fn a_kernel_that_cannot_enforce_starts_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut old = Support::default();
    old.landlock = 2;
    old.seccomp = true;
    for (kernel, lacks, named) in [
        (
            Support::default(),
            vec![Missing::Landlock, Missing::Seccomp],
            "Landlock",
        ),
        (old, vec![Missing::TruncationControl], "Linux 6.2"),
    ] {
        let command = sh("touch ran")
            .current_dir(&folder)
            .confine(writing(folder.path()));
        let error = command.using(kernel).spawn().unwrap_err();
        assert!(error.to_string().contains(named), "{error}");
        assert!(matches!(error, Error::Unsupported(missing) if missing == lacks));
    }
    assert!(!folder.path().join("ran").exists());
}

#[tokio::test]
async fn each_kind_of_refused_call_has_its_own_error_number() {
    let code = |number: i64, args: &str| {
        format!(
            "import ctypes, errno; c = ctypes.CDLL(None, use_errno=True); L = ctypes.c_long
print(c.syscall(L({number}), {args}), errno.errorcode[ctypes.get_errno()])"
        )
    };
    let x32 = 0x4000_0000;
    let listxattrat = 465;
    for (number, args, expected) in [
        (libc::SYS_unshare, "0", "-1 EPERM"),
        (libc::SYS_socket, "2, 1, 0", "-1 EACCES"),
        (libc::SYS_clone3, "0, 0", "-1 ENOSYS"),
        (listxattrat, "-1, 0, 0, 0, 0", "-1 ENOSYS"),
        (x32 | libc::SYS_getpid, "0", "-1 ENOSYS"),
        // TIOCSTI, with bits in the half that the kernel ignores.
        (libc::SYS_ioctl, "-1, L(1 << 32 | 0x5412), 0", "-1 EPERM"),
    ] {
        for kernel in kernels() {
            let command = python(&code(number, args)).confine(Policy::new());
            run(command.using(kernel)).await.printed(expected);
        }
    }
}
