//! What differs between versions of MCP, beyond what rmcp handles.

use rmcp::model::{ContentBlock, ErrorCode, ProtocolVersion, ResourceContents};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::json;

use crate::call::Refusal;

pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

/// Whether the request belongs to a session that began with `initialize`.
pub fn has_session(context: &RequestContext<RoleServer>) -> bool {
    // A request that names a version without sessions stands alone.
    let named = context.meta.get(VERSION_KEY).and_then(|version| version.as_str());
    named.is_none_or(|version| version < ProtocolVersion::NO_INITIALIZE.as_str())
        && context.peer.peer_info().is_some_and(|it| it.protocol_version.has_initialize())
}

/// Rewrites blocks that the client's version lacks, since one of them would void the whole result.
pub fn fit_content<'a>(
    blocks: impl Iterator<Item = &'a mut ContentBlock>,
    context: &RequestContext<RoleServer>,
) {
    let is_before =
        |version: ProtocolVersion| context.protocol_version().is_some_and(|it| it < version);
    for block in blocks {
        match block {
            ContentBlock::Audio(audio) if is_before(ProtocolVersion::V_2025_03_26) => {
                let blob =
                    ResourceContents::blob(std::mem::take(&mut audio.data), "attachment:audio");
                *block = ContentBlock::resource(blob.with_mime_type(&audio.mime_type));
            }
            ContentBlock::ResourceLink(link) if is_before(ProtocolVersion::V_2025_06_18) => {
                *block = ContentBlock::text(json!({ "resource": link }).to_string());
            }
            _ => {}
        }
    }
}

pub fn refuse(refusal: Refusal) -> ErrorData {
    match refusal {
        Refusal::BadRequest(message) => ErrorData::invalid_params(message, None),
        Refusal::UnknownResource(uri) => {
            ErrorData::invalid_params("Resource not found", Some(json!({ "uri": uri })))
        }
        Refusal::Failed(failure) => {
            let code = if failure.code == "invalid_params" {
                ErrorCode::INVALID_PARAMS
            } else {
                ErrorCode::INTERNAL_ERROR
            };
            ErrorData::new(code, failure.message, failure.details.map(|body| *body))
        }
    }
}
