//! Three rules on top of WASI's filesystem. A call writes a bounded amount. It makes no symbolic
//! link, which host programs might follow. It opens no FIFO or device, which could block for ever.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use bytesize::ByteSize;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorType, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::pipe::SinkOutputStream;
use wasmtime_wasi::p2::{
    DynOutputStream, FsError, FsResult, OutputStream, Pollable, StreamError, StreamResult,
};

use super::Fault;
use super::instance::State;

/// The version must be the one that `wasmtime_wasi` links, or these functions replace nothing.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";
/// What a new name counts for.
const FILE_COST: u64 = 4 << 10;
/// High enough that `/tmp` can't nest too deeply to be removed.
const DIRECTORY_COST: u64 = 256 << 10;

type Fd = Resource<Descriptor>;

/// The bytes that a call may still write.
#[derive(Clone)]
pub struct Allowance {
    limit: ByteSize,
    left: Arc<AtomicU64>,
}

impl Allowance {
    pub fn new(limit: ByteSize) -> Self {
        Self { limit, left: Arc::new(limit.as_u64().into()) }
    }

    /// A refusal is a trap: a guest would see only an I/O error, and the reason would be lost.
    fn spend(&self, bytes: u64) -> FsResult<()> {
        self.try_spend(bytes).map_err(FsError::trap)
    }

    fn try_spend(&self, bytes: u64) -> Result<(), Fault> {
        let spent = self.left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes));
        spent.map(drop).map_err(|_| Fault::WriteSize(self.limit))
    }
}

pub fn guard(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut types = linker.allow_shadowing(true).instance(INTERFACE)?;
    macro_rules! replace {
        ($name:literal, |$state:ident, $($param:ident: $type:ty),*| $body:expr) => {
            types.func_wrap_async(concat!("[method]descriptor.", $name), |mut store, ($($param,)*): ($($type,)*)| {
                Box::new(async move {
                    let $state: &mut State = store.data_mut();
                    let outcome: FsResult<_> = async { $body }.await;
                    Ok((match outcome { Ok(value) => Ok(value), Err(error) => Err(error.downcast()?) },))
                })
            })?
        };
    }

    replace!("open-at", |state,
                         dir: Fd,
                         follow: PathFlags,
                         path: String,
                         how: OpenFlags,
                         flags: DescriptorFlags| {
        match state
            .filesystem()
            .stat_at(Resource::new_borrow(dir.rep()), follow, path.clone())
            .await
        {
            Ok(it)
                if !matches!(it.type_, DescriptorType::RegularFile | DescriptorType::Directory) =>
            {
                return Err(ErrorCode::Unsupported.into());
            }
            Err(_) if how.contains(OpenFlags::CREATE) => state.allowance.spend(FILE_COST)?,
            _ => {}
        }
        state.filesystem().open_at(dir, follow, path, how, flags).await
    });
    replace!("create-directory-at", |state, dir: Fd, path: String| {
        let exists = state
            .filesystem()
            .stat_at(Resource::new_borrow(dir.rep()), PathFlags::empty(), path.clone())
            .await;
        state.allowance.spend(if exists.is_ok() { 0 } else { DIRECTORY_COST })?;
        state.filesystem().create_directory_at(dir, path).await
    });
    replace!("link-at", |state,
                         dir: Fd,
                         follow: PathFlags,
                         path: String,
                         to_dir: Fd,
                         to_path: String| {
        state.allowance.spend(FILE_COST)?;
        state.filesystem().link_at(dir, follow, path, to_dir, to_path).await
    });
    replace!("symlink-at", |_state, _dir: Fd, _target: String, _path: String| Err::<(), _>(
        ErrorCode::NotPermitted.into()
    ));
    replace!("set-size", |state, file: Fd, size: u64| {
        let before = state.filesystem().stat(Resource::new_borrow(file.rep())).await?.size;
        state.allowance.spend(size.saturating_sub(before))?;
        state.filesystem().set_size(file, size).await
    });
    replace!("write", |state, file: Fd, bytes: Vec<u8>, offset: u64| {
        // A scattered byte takes a whole block.
        state.allowance.spend(FILE_COST.max(bytes.len() as u64))?;
        state.filesystem().write(file, bytes, offset).await
    });
    replace!("write-via-stream", |state, file: Fd, offset: u64| {
        state.allowance.spend(if offset == 0 { 0 } else { FILE_COST })?;
        let stream = state.filesystem().write_via_stream(file, offset)?;
        meter(state, stream)
    });
    replace!("append-via-stream", |state, file: Fd| {
        let stream = state.filesystem().append_via_stream(file)?;
        meter(state, stream)
    });
    Ok(())
}

fn meter(
    state: &mut State,
    stream: Resource<DynOutputStream>,
) -> FsResult<Resource<DynOutputStream>> {
    let slot = state.table.get_mut(&stream)?;
    let inner = std::mem::replace(slot, Box::new(SinkOutputStream));
    *slot = Box::new(Metered { inner, allowance: state.allowance.clone() });
    Ok(stream)
}

struct Metered {
    inner: DynOutputStream,
    allowance: Allowance,
}

impl Metered {
    fn spend(&self, bytes: &Bytes) -> StreamResult<()> {
        self.allowance
            .try_spend(bytes.len() as u64)
            .map_err(|fault| StreamError::Trap(fault.into()))
    }
}

#[wasmtime_wasi::async_trait]
impl OutputStream for Metered {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.spend(&bytes)?;
        self.inner.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.spend(&bytes)?;
        self.inner.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.inner.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.inner.check_write()
    }

    async fn cancel(&mut self) {
        self.inner.cancel().await;
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Metered {
    async fn ready(&mut self) {
        self.inner.ready().await;
    }
}
