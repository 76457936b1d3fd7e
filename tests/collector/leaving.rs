//! Ways to launch kernels, and ways for a process to end or multiply.

use crate::support::*;

const HOST: &str = "leaving.hip@host";

#[test]
fn gpus_add_up_and_work_on_any_of_them_is_waited_for() {
    for route in GPU_ROUTES {
        run(route, "HIPCOV_EMULATE_GPUS=3 ./app two_of_three_gpus")
            .assert_clean(0)
            .assert_tallies("app", 3)
            .assert_device("app", &[("tally.h@after-gate", 1)]);
    }
}

#[test]
fn an_idle_gpu_stays_idle() {
    let command = "hipcov run --emulate --gpus 2 --data $data -- ./app idle_gpu";
    let ran = script(&BUILT, command);
    ran.assert_clean(0).assert_tallies("app", 1);
    assert!(ran.tags().iter().all(|tag| tag.emulated == is_device(tag)));
}

#[test]
fn graphs_count_each_time_that_they_run() {
    let ran = run(Route::Preloaded, "./app graph");
    ran.assert_clean(0).assert_tallies("app", 2 * 3);
}

#[test]
fn threads_may_launch_and_flush_at_once() {
    for route in GPU_ROUTES {
        let ran = run(route, "./app threads");
        ran.output.assert_status(0);
        ran.assert_tallies("app", 6 * 20)
            .assert_host("app", &[(HOST, 6 * 20 * 1000)]);
    }
}

#[test]
fn counts_outlive_a_device_reset() {
    for route in GPU_ROUTES {
        let ran = run(route, "./app device_reset");
        ran.assert_clean(0).assert_tallies("app", 2);
    }
}

#[test]
fn another_thread_may_exit_with_a_kernel_pending() {
    for route in GPU_ROUTES {
        run(route, "./app exit_from_thread")
            .assert_clean(7)
            .assert_tallies("app", 1)
            .assert_device("app", &[("tally.h@after-gate", 1)]);
    }
}

#[test]
fn static_destructors_count_on_both_sides() {
    for route in GPU_ROUTES {
        run(route, "./app static_destructor")
            .assert_clean(0)
            .assert_tallies("app", 2)
            .assert_host("app", &[(HOST, 1)]);
    }
}

#[test]
fn exit_without_destructors_saves_first() {
    for route in GPU_ROUTES {
        run(route, "./app immediate_exit")
            .assert_clean(5)
            .assert_tallies("app", 1)
            .assert_host("app", &[(HOST, 1)]);
    }
}

#[test]
fn exec_saves_first_and_a_failed_one_counts_nothing_twice() {
    for route in GPU_ROUTES {
        run(route, "./app exec")
            .assert_clean(0)
            .assert_tallies("app", 2)
            .assert_host("app", &[(HOST, 3)]);
    }
}

#[test]
fn forked_children_count_only_their_own_work() {
    for route in ALL_ROUTES {
        run(route, "./app forks")
            .assert_clean(0)
            .assert_tallies("app", 3)
            .assert_host("app", &[(HOST, 1111)]);
    }
}

#[test]
fn parallel_ctest_shares_one_folder() {
    let tests = "foreach(n RANGE 1 4)\nadd_test(test${n} ../app once)\nendforeach()";
    BUILT.write("suite/CTestTestfile.cmake", tests);
    run(Route::Preloaded, "ctest --test-dir suite -j 4")
        .assert_clean(0)
        .assert_tallies("app", 4)
        .assert_host("app", &[(HOST, 4)]);
}

#[test]
fn mpi_ranks_share_one_folder() {
    let mpirun = "mpirun --allow-run-as-root --oversubscribe --mca plm_ssh_agent false -n 3";
    run(Route::Preloaded, &format!("{mpirun} ./app once"))
        .assert_clean(0)
        .assert_tallies("app", 3)
        .assert_host("app", &[(HOST, 3)]);
}

#[test]
fn two_hosts_may_share_a_process_id() {
    let alone = "unshare --user --pid --fork ./app once";
    let ran = run(
        Route::Preloaded,
        &format!("sh -c '{alone} & {alone}; wait'"),
    );
    ran.assert_clean(0)
        .assert_tallies("app", 2)
        .assert_host("app", &[(HOST, 2)]);
    let folder = ran.folder();
    assert_eq!(Vec::from_iter(folder.processes().map(|p| p.pid)), [1, 1]);
}
