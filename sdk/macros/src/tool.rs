//! `#[tool]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::meta::ParseNestedMeta;
use syn::{Expr, LitStr};

use crate::handler::Handler;
use crate::{Attribute, option_name, optional, set};

#[derive(Default)]
pub struct Tool {
    effect: Option<TokenStream>,
    idempotent: bool,
    name: Option<LitStr>,
    title: Option<LitStr>,
    category: Option<LitStr>,
    help: Option<Expr>,
    input_schema: Option<Expr>,
    output_schema: Option<Expr>,
    extra: Option<Expr>,
    old_names: Vec<TokenStream>,
    deprecated: Option<TokenStream>,
}

impl Attribute for Tool {
    const KIND: &str = "Tool";

    fn parse_option(&mut self, option: &ParseNestedMeta) -> syn::Result<()> {
        match option_name(option).as_str() {
            "read_only" => self.set_effect(quote!(ReadOnly), option)?,
            "write" => self.set_effect(quote!(Write), option)?,
            "destructive" => self.set_effect(quote!(Destructive), option)?,
            "idempotent" => self.idempotent = true,
            "name" => set(&mut self.name, option)?,
            "title" => set(&mut self.title, option)?,
            "category" => set(&mut self.category, option)?,
            "help" => set(&mut self.help, option)?,
            "input_schema" => set(&mut self.input_schema, option)?,
            "output_schema" => set(&mut self.output_schema, option)?,
            "extra" => set(&mut self.extra, option)?,
            "renamed" => self.old_names.push(retirement(option, "from")?),
            "deprecated" => self.deprecated = Some(retirement(option, "replacement")?),
            _ => {
                return Err(option.error(
                    "unknown option; expected read_only, write, destructive, idempotent, name, title, category, \
                     help, renamed, deprecated, input_schema, output_schema or extra",
                ));
            }
        }
        Ok(())
    }

    fn declaration(self, handler: &Handler) -> syn::Result<TokenStream> {
        let (name, doc, result) = (handler.name(self.name), handler.doc()?, handler.result);
        let effect = self.effect.unwrap_or_else(|| quote!(Destructive));
        let (idempotent, old_names) = (self.idempotent, self.old_names);
        let [title, category] = [self.title, self.category].map(optional);
        let [help, extra] = [self.help, self.extra].map(optional);
        let deprecated = optional(self.deprecated);
        let input_schema = match self.input_schema {
            Some(raw) => quote!(#raw),
            None => {
                let derive = handler.input_schema();
                quote!(#derive())
            }
        };
        let output_schema = match self.output_schema {
            Some(raw) => optional(Some(raw)),
            None => quote!(::toolbay_sdk::__private::output_schema::<#result>()),
        };
        let run = handler.run(quote!(parse_arguments), quote!(finish_tool));
        Ok(quote! {
            ::toolbay_sdk::__private::Tool {
                name: #name,
                old_names: &[#(#old_names),*],
                run: #run,
                define: || ::toolbay_sdk::__private::Definition {
                    title: #title,
                    doc: #doc,
                    effect: ::toolbay_sdk::__private::Effect::#effect,
                    idempotent: #idempotent,
                    category: #category,
                    input_schema: #input_schema,
                    output_schema: #output_schema,
                    help: #help,
                    deprecated: #deprecated,
                    extra: #extra,
                },
            }
        })
    }
}

impl Tool {
    fn set_effect(&mut self, effect: TokenStream, option: &ParseNestedMeta) -> syn::Result<()> {
        match self.effect.replace(effect) {
            Some(_) => {
                Err(option
                    .error("a tool has one effect; keep one of read_only, write and destructive"))
            }
            None => Ok(()),
        }
    }
}

/// Reads `(<other_key> = "..", removed_in = "..", note = "..")`.
fn retirement(option: &ParseNestedMeta, other_key: &str) -> syn::Result<TokenStream> {
    let expected = format!(
        r#"expected `({other_key} = "name", removed_in = "version")`, and optionally `note`"#
    );
    let [mut other_name, mut removed_in, mut note] = [const { None::<LitStr> }; 3];
    option.parse_nested_meta(|member| match option_name(&member).as_str() {
        "removed_in" => set(&mut removed_in, &member),
        "note" => set(&mut note, &member),
        key if key == other_key => set(&mut other_name, &member),
        _ => Err(member.error(&expected)),
    })?;
    let (Some(other_name), Some(removed_in)) = (other_name, removed_in) else {
        return Err(option.error(expected));
    };
    let note = optional(note);
    Ok(
        quote!(::toolbay_sdk::__private::Retirement { other_name: #other_name, removed_in: #removed_in, note: #note }),
    )
}
