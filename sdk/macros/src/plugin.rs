//! `plugin!`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Path, Token, Type};

use crate::optional;

#[derive(Default)]
pub struct Plugin {
    tools: Vec<Path>,
    resources: Vec<Path>,
    prompts: Vec<Path>,
    needs: Vec<Expr>,
    settings: Option<Type>,
    description: Option<Expr>,
}

impl Parse for Plugin {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut plugin = Self::default();
        while !input.is_empty() {
            let path: Path = input.parse()?;
            if input.parse::<Option<Token![=]>>()?.is_some() {
                plugin.parse_option(&path, input)?;
            } else {
                plugin.tools.push(path);
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(plugin)
    }
}

impl Plugin {
    fn parse_option(&mut self, name: &Path, input: ParseStream) -> syn::Result<()> {
        match name.get_ident().map(ToString::to_string).as_deref() {
            Some("resources") => self.resources.extend(list(input)?),
            Some("prompts") => self.prompts.extend(list(input)?),
            Some("needs") => self.needs.extend(list(input)?),
            Some("settings") => self.settings = Some(input.parse()?),
            Some("description") => self.description = Some(input.parse()?),
            _ => {
                let message =
                    "unknown option; expected settings, needs, resources, prompts or description";
                return Err(Error::new_spanned(name, message));
            }
        }
        Ok(())
    }

    pub fn expand(self) -> TokenStream {
        let sdk = quote!(::toolbay_sdk::__private);
        let has_content = !(self.resources.is_empty() && self.prompts.is_empty());
        let export_content = has_content
            .then(|| quote!(#sdk::content_world::export_content!(Exports with_types_in #sdk::content_world);));
        let [tools, resources, prompts] = [self.tools, self.resources, self.prompts]
            .map(|paths| quote!(&[#(<#paths as #sdk::Declares<_>>::DECLARATION),*]));
        let needs = self.needs;
        let settings_schema = optional(self.settings.map(|ty| quote!(#sdk::input_schema::<#ty>)));
        let description = self
            .description
            .map_or(quote!(::core::env!("CARGO_PKG_DESCRIPTION")), |text| quote!(#text));
        quote! {
            /// Everything that this plugin serves.
            pub const PLUGIN: ::toolbay_sdk::Plugin = ::toolbay_sdk::Plugin {
                version: ::core::env!("CARGO_PKG_VERSION"),
                description: #description,
                tools: #tools,
                resources: #resources,
                prompts: #prompts,
                needs: || ::std::vec![#(#needs),*],
                settings_schema: #settings_schema,
            };

            // Native linkers reject the names of a component's exports.
            #[cfg(target_family = "wasm")]
            const _: () = {
                struct Exports;
                impl #sdk::Exported for Exports {
                    const PLUGIN: &'static ::toolbay_sdk::Plugin = &PLUGIN;
                }
                #sdk::tools_world::export_tools!(Exports with_types_in #sdk::tools_world);
                #export_content
            };
        }
    }
}

fn list<T: Parse>(input: ParseStream) -> syn::Result<impl IntoIterator<Item = T>> {
    let items;
    syn::bracketed!(items in input);
    items.parse_terminated(T::parse, Token![,])
}
