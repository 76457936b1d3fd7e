//! Queues and their indices.

use std::sync::atomic::Ordering::SeqCst;

use super::{call, export_as};
use crate::abi::{Handle, Info, Out, Status, UserData};
use crate::fork;
use crate::queue::{self, ErrorCallback, Header};
use crate::topology::Agent;

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_create(
    agent: Handle,
    size: u32,
    kind: u32,
    on_error: Option<ErrorCallback>,
    data: UserData,
    _private_segment_size: u32,
    _group_segment_size: u32,
    queue: Out<Handle>,
) -> Status {
    call(|runtime| {
        let agent = Agent::find_gpu(runtime, agent)?;
        let on_error = on_error.map(|callback| (callback, data));
        queue.set(queue::create(runtime, agent, size, kind, on_error)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_destroy(queue: Handle) -> Status {
    call(|runtime| queue::destroy(runtime, queue))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_queue_get_info(queue: Handle, attribute: u32, info: Info) -> Status {
    call(|runtime| match attribute {
        0 => info.set(runtime.state().queues.agent_of(queue)?.handle()), // AGENT
        _ => Err(Status::ERROR_INVALID_ARGUMENT),
    })
}

export_as! {
    hsa_queue_load_read_index_relaxed hsa_queue_load_read_index_scacquire
    hsa_queue_load_read_index_acquire:
    fn(queue: &Header) -> u64 {
        fork::restart_threads();
        queue.read_index.load(SeqCst)
    }
}

export_as! {
    hsa_queue_load_write_index_relaxed hsa_queue_load_write_index_scacquire
    hsa_queue_load_write_index_acquire:
    fn(queue: &Header) -> u64 { queue.write_index.load(SeqCst) }
}

export_as! {
    hsa_queue_store_write_index_relaxed hsa_queue_store_write_index_screlease:
    fn(queue: &Header, index: u64) -> () { queue.write_index.store(index, SeqCst) }
}

export_as! {
    hsa_queue_add_write_index_relaxed hsa_queue_add_write_index_scacquire
    hsa_queue_add_write_index_screlease hsa_queue_add_write_index_scacq_screl:
    fn(queue: &Header, count: u64) -> u64 { queue.write_index.fetch_add(count, SeqCst) }
}
