//! Kernels that go wrong are named, and the program then ends as it does on a GPU.

use hipcov_tests::Output;

use crate::runtime::HIP_6;
use crate::{ARCHES, emulate, marked_line};

const ABORTED: i32 = 128 + 6;
const CULPRIT: &str = "workgroup (2, 0, 0), work-item (37, 0, 0)";
const MEMORY_FAULT: &str = "Memory access fault by GPU node-1";

/// Runs a case on both families. It must abort, with all of `texts` in its messages.
#[track_caller]
fn assert_aborts(case: &str, texts: &[&str]) {
    for arch in ARCHES {
        let output = run(arch, case);
        for text in texts {
            output.assert_stderr_has(text);
        }
        output.assert_status(ABORTED);
    }
}

fn run(arch: &str, case: &str) -> Output {
    emulate(&HIP_6, arch, &format!("./kernels {case}"))
}

fn place(mark: &str) -> String {
    format!("kernels.hip:{},", marked_line(&HIP_6, "kernels.hip", mark))
}

#[test]
fn a_write_past_the_end_of_an_allocation() {
    let kernel = "in kernel store(int*)";
    let texts = [
        "write of 4 bytes",
        kernel,
        &place("store"),
        CULPRIT,
        MEMORY_FAULT,
    ];
    assert_aborts("past_the_end", &texts);
    assert_aborts("far_past_the_end", &texts);
}

#[test]
fn a_read_through_a_null_pointer() {
    // The culprit reads element 37, at byte 148.
    let read = "read of 4 bytes at global address 0x94";
    assert_aborts("null_read", &[read, &place("load"), CULPRIT, MEMORY_FAULT]);
}

#[test]
fn a_write_to_freed_memory() {
    for case in ["freed", "freed_managed"] {
        assert_aborts(case, &[&place("store"), CULPRIT, MEMORY_FAULT]);
    }
}

#[test]
fn a_system_event_handler_can_take_the_fault_and_host_memory_is_intact() {
    run("gfx1101", "handled")
        .assert_stderr_has(CULPRIT)
        .assert_status(7);
}

#[test]
fn a_trap_reaches_the_queues_callback() {
    let from_hip = "aborting with error : HSA_STATUS_ERROR_EXCEPTION";
    assert_aborts(
        "trapped",
        &["in kernel trap()", &place("trap"), CULPRIT, from_hip],
    );
}

#[test]
fn a_failed_assert() {
    let message = "assertion `!is_culprit()' failed";
    assert_aborts("failed_assert", &[message, "in kernel insist()", CULPRIT]);
}

#[test]
fn a_stack_overflow() {
    let texts = [
        "stack overflow",
        "in kernel recurse(int*, int)",
        "in triangle(int)",
        "hipLimitStackSize",
    ];
    assert_aborts("deep_recursion", &texts);
}

#[test]
fn a_barrier_that_cannot_be_reached() {
    let texts = [
        "can never reach",
        "in kernel deadlock()",
        &place("barrier"),
        "GPU Hang",
    ];
    assert_aborts("unreachable_barrier", &texts);
}
