//! wasmtime's engine and linker, as this host tunes them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Strategy};

use super::instance::State;
use super::ticker::Ticker;
use super::{bindings, filesystem};

const MEMORIES: u32 = 4;
const TABLES: u32 = 16;
const CORE_INSTANCES: u32 = 256;
/// An idle slot keeps the pages that its guests wrote. Past this many, new code takes an idle slot
/// and not an unused one, so that reloads don't spread those pages over the pool.
const WARM_SLOTS_PER_CORE: u32 = 8;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Tier {
    /// Winch: compiles several times faster, and serves until the optimised code is ready.
    Quick,
    /// Cranelift.
    Optimised,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Layout {
    /// Slots made in advance, which take terabytes of address space and almost no memory.
    Pooled,
    /// For machines that limit address space: explicit bounds checks and no reservations.
    Compact,
}

pub struct Runtime {
    pub tier: Tier,
    pub layout: Layout,
    pub engine: Engine,
    /// Tells compiled code of this engine, version and processor from any other.
    pub code_key: String,
    ticker: Arc<Ticker>,
    linker: OnceLock<Linker<State>>,
}

/// A plugin's code, linked and ready to instantiate.
pub struct Code {
    pub pre: InstancePre<State>,
    pub ticker: Arc<Ticker>,
}

impl Runtime {
    pub fn new(tier: Tier, layout: Layout, slots: usize) -> Result<Self> {
        let mut config = Config::new();
        config.epoch_interruption(true).native_unwind_info(false).wasm_memory64(false);
        config.strategy(if tier == Tier::Quick { Strategy::Winch } else { Strategy::Cranelift });
        match layout {
            Layout::Pooled => config.allocation_strategy(pool(slots as u32)),
            Layout::Compact => config
                .memory_reservation(0)
                .memory_guard_size(0)
                .memory_reservation_for_growth(8 << 20),
        };
        let engine = Engine::new(&config)?;
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        let code_key = format!("{:016x}", hasher.finish());
        Ok(Self {
            tier,
            layout,
            code_key,
            ticker: Ticker::new(&engine),
            engine,
            linker: OnceLock::new(),
        })
    }

    pub fn link(&self, component: &Component) -> Result<Code> {
        let linker = self
            .linker
            .get_or_init(|| linker(&self.engine).expect("the host's own interfaces link"));
        Ok(Code { pre: linker.instantiate_pre(component)?, ticker: self.ticker.clone() })
    }
}

/// Each slot has room for the most that a component may ask, so none can use up another's.
fn pool(slots: u32) -> PoolingAllocationConfig {
    // Resetting a slot by hand beats page faults, but only if the kernel can say which pages are dirty.
    let resident =
        if PoolingAllocationConfig::is_pagemap_scan_available() { 4 << 20 } else { 64 << 10 };
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_stacks(slots)
        .max_unused_warm_slots(WARM_SLOTS_PER_CORE * super::cores() as u32)
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .total_memories(slots * MEMORIES)
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .total_tables(slots * TABLES)
        .table_elements(100_000)
        .max_core_instances_per_component(CORE_INSTANCES)
        .total_core_instances(slots * CORE_INSTANCES)
        .max_component_instance_size(8 << 20)
        .max_core_instance_size(8 << 20)
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(resident)
        .table_keep_resident(64 << 10);
    pool
}

fn linker(engine: &Engine) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    bindings::ContentPlugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    filesystem::guard(&mut linker)?;
    Ok(linker)
}
