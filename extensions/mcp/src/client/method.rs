//! The requests that Tenon makes.

use rmcp::model::{
    CallToolRequest, ClientRequest, GetPromptRequest, ListPromptsRequest,
    ListResourceTemplatesRequest, ListResourcesRequest, ListToolsRequest, ReadResourceRequest,
};
use serde::Deserialize;
use serde_json::Value;

use crate::Error;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Method {
    CallTool,
    GetPrompt,
    ReadResource,
    ListTools,
    ListPrompts,
    ListResources,
    ListResourceTemplates,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::CallTool => "tools/call",
            Self::GetPrompt => "prompts/get",
            Self::ReadResource => "resources/read",
            Self::ListTools => "tools/list",
            Self::ListPrompts => "prompts/list",
            Self::ListResources => "resources/list",
            Self::ListResourceTemplates => "resources/templates/list",
        }
    }

    pub fn request(self, params: &Value) -> Result<ClientRequest, Error> {
        let page = || Deserialize::deserialize(params);
        let build = || -> serde_json::Result<ClientRequest> {
            Ok(match self {
                Self::CallTool => CallToolRequest::new(Deserialize::deserialize(params)?).into(),
                Self::GetPrompt => GetPromptRequest::new(Deserialize::deserialize(params)?).into(),
                Self::ReadResource => {
                    ReadResourceRequest::new(Deserialize::deserialize(params)?).into()
                }
                Self::ListTools => ListToolsRequest::with_param(page()?).into(),
                Self::ListPrompts => ListPromptsRequest::with_param(page()?).into(),
                Self::ListResources => ListResourcesRequest::with_param(page()?).into(),
                Self::ListResourceTemplates => {
                    ListResourceTemplatesRequest::with_param(page()?).into()
                }
            })
        };
        build().map_err(|error| Error::new(format!("cannot ask for `{}`: {error}", self.name())))
    }
}
