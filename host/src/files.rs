//! Writing files so that a crash leaves the old content or the new, and reading them within a bound.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use bytesize::ByteSize;
use tempfile::NamedTempFile;

/// The mode of a file that only its owner may read.
pub const PRIVATE: u32 = 0o600;
/// The mode of a file that anyone may read.
pub const SHARED: u32 = 0o644;

/// Makes `dir` and its parents; the last is made for this user alone.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(parent(dir))?;
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// A hidden file beside `path` that holds `content`, ready to be renamed onto it.
pub fn stage(path: &Path, content: &[&[u8]], mode: u32) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(parent(path))?;
    content.iter().try_for_each(|part| file.write_all(part))?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    Ok(file)
}

/// Replaces the file at `path` in one step, and returns once that is on the disk.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let file = stage(path, &[content], mode)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(parent(path))?.sync_all()
}

/// Reads a regular file of at most `limit` bytes. A FIFO is refused, since opening one waits.
pub fn read(path: &Path, limit: ByteSize) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > limit.as_u64() {
        return Err(io::Error::other(format!("it is larger than the limit of {limit}")));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(limit.as_u64()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a text file that a person wrote.
pub fn read_text(path: &Path) -> io::Result<String> {
    let text = String::from_utf8(read(path, ByteSize::mib(16))?)
        .map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Lets a pipe hold a large message, which otherwise crosses in many small turns.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
pub fn widen_pipe(pipe: &impl AsFd) {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open while it is borrowed, and this command takes only an integer.
    // It fails harmlessly on what is no pipe, and where the system allows less.
    unsafe { libc::fcntl(pipe.as_fd().as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
}

#[cfg(not(target_os = "linux"))]
pub fn widen_pipe(_: &impl AsFd) {}

/// Turns "not found" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The directory that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The last part of `path`.
pub fn name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Where `path` really is or, if part of it is missing, where it would be.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    match path.components().next_back() {
        Some(Component::Normal(name)) => resolve(parent(path)).join(name),
        Some(Component::ParentDir) => parent(&resolve(parent(path))).to_owned(),
        _ => path.to_owned(),
    }
}

/// Resolves `path`, and notes each entry whose change would lead it elsewhere: every link on the
/// way, and the last entry or the first that is missing.
pub fn trail(path: &Path, entries: &mut BTreeSet<PathBuf>) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let parts = |path: &Path| {
        path.components().rev().map(|part| PathBuf::from(part.as_os_str())).collect::<Vec<_>>()
    };
    let (mut real, mut ahead, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = ahead.pop() {
        match part.components().next() {
            Some(Component::ParentDir) => drop(real.pop()),
            Some(Component::CurDir) | None => {}
            Some(_) => real.push(part),
        }
        match real.read_link() {
            Ok(target) if links < MOST_LINKS => {
                links += 1;
                entries.insert(real.clone());
                real.pop();
                ahead.extend(parts(&target));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => break,
            _ => {}
        }
    }
    entries.insert(real.clone());
    real
}
