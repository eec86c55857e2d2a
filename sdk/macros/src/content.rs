//! `#[resource]` and `#[prompt]`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::meta::ParseNestedMeta;
use syn::{Error, Expr, LitStr};

use crate::handler::Handler;
use crate::{Attribute, option_name, optional, set};

/// The options that resources and prompts share.
#[derive(Default)]
struct Entry {
    name: Option<LitStr>,
    title: Option<LitStr>,
    complete: Option<Expr>,
}

impl Entry {
    fn parse_option(&mut self, option: &ParseNestedMeta, others: &str) -> syn::Result<()> {
        match option_name(option).as_str() {
            "name" => set(&mut self.name, option),
            "title" => set(&mut self.title, option),
            "complete" => set(&mut self.complete, option),
            _ => {
                Err(option
                    .error(format!("unknown option; expected {others}name, title or complete")))
            }
        }
    }

    fn expand(self, handler: &Handler) -> syn::Result<TokenStream> {
        let (name, doc, schema) = (handler.name(self.name), handler.doc()?, handler.input_schema());
        let (title, complete) = (optional(self.title), optional(self.complete));
        Ok(quote! {
            ::toolbay_sdk::__private::Entry { name: #name, title: #title, doc: #doc, schema: #schema, complete: #complete }
        })
    }
}

#[derive(Default)]
pub struct Prompt(Entry);

impl Attribute for Prompt {
    const KIND: &str = "Prompt";

    fn parse_option(&mut self, option: &ParseNestedMeta) -> syn::Result<()> {
        self.0.parse_option(option, "")
    }

    fn declaration(self, handler: &Handler) -> syn::Result<TokenStream> {
        let entry = self.0.expand(handler)?;
        let run = handler.run(quote!(parse_strings), quote!(finish_prompt));
        Ok(quote!(::toolbay_sdk::__private::Prompt { entry: #entry, run: #run }))
    }
}

#[derive(Default)]
pub struct Resource {
    entry: Entry,
    uri: Option<LitStr>,
    mime_type: Option<LitStr>,
    list: Option<Expr>,
}

impl Attribute for Resource {
    const KIND: &str = "Resource";

    fn parse_option(&mut self, option: &ParseNestedMeta) -> syn::Result<()> {
        match option_name(option).as_str() {
            "uri" => set(&mut self.uri, option),
            "mime_type" => set(&mut self.mime_type, option),
            "list" => set(&mut self.list, option),
            _ => self.entry.parse_option(option, "uri, mime_type, list, "),
        }
    }

    fn declaration(self, handler: &Handler) -> syn::Result<TokenStream> {
        let missing = || {
            Error::new(
                Span::call_site(),
                r#"add the resource's URI or template: `uri = "notes://{key}"`"#,
            )
        };
        let uri = self.uri.ok_or_else(missing)?;
        if !is_supported_template(&uri.value()) {
            let message =
                "a URI template may hold `{name}` and `{+name}`, with some text between any two";
            return Err(Error::new_spanned(uri, message));
        }
        let entry = self.entry.expand(handler)?;
        let (mime_type, list) = (optional(self.mime_type), optional(self.list));
        let run = handler.run(quote!(parse_strings), quote!(finish_resource));
        Ok(quote! {
            ::toolbay_sdk::__private::Resource { entry: #entry, uri: #uri, mime_type: #mime_type, list: #list, run: #run }
        })
    }
}

fn is_supported_template(uri: &str) -> bool {
    !uri.contains("}{")
        && uri.split('{').skip(1).all(|rest| {
            rest.split_once('}').is_some_and(|(variable, _)| {
                let name = variable.strip_prefix('+').unwrap_or(variable);
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            })
        })
}
