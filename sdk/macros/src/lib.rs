//! The macros of `toolbay-sdk`, which re-exports and documents them.
//!
//! They only parse and forward. What a tool does at run time is ordinary code in the SDK.

mod content;
mod handler;
mod plugin;
mod tool;

use proc_macro::TokenStream;
use quote::{ToTokens, quote};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;

use handler::Handler;

#[proc_macro_attribute]
pub fn tool(options: TokenStream, function: TokenStream) -> TokenStream {
    attribute::<tool::Tool>(options, function)
}

#[proc_macro_attribute]
pub fn resource(options: TokenStream, function: TokenStream) -> TokenStream {
    attribute::<content::Resource>(options, function)
}

#[proc_macro_attribute]
pub fn prompt(options: TokenStream, function: TokenStream) -> TokenStream {
    attribute::<content::Prompt>(options, function)
}

#[proc_macro]
pub fn plugin(input: TokenStream) -> TokenStream {
    syn::parse_macro_input!(input as plugin::Plugin).expand().into()
}

/// The options of one attribute, and the declaration that they make of a function.
trait Attribute: Default {
    /// The SDK's type for the declaration.
    const KIND: &str;

    fn parse_option(&mut self, option: &ParseNestedMeta) -> syn::Result<()>;
    fn declaration(self, handler: &Handler) -> syn::Result<proc_macro2::TokenStream>;
}

/// Keeps the function as it is, so that tests can call it, and puts its declaration on a type of
/// the same name, so that whatever path reaches the function also works in `plugin!`.
fn attribute<A: Attribute>(options: TokenStream, function: TokenStream) -> TokenStream {
    let function = syn::parse_macro_input!(function as syn::ItemFn);
    // Expanding to an error in the declaration's place spares the author a second one in `plugin!`.
    let declaration = declare::<A>(options, &function).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!({ #error })
    });
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let kind = quote::format_ident!("{}", A::KIND);
    quote! {
        #function

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility enum #name {}

        impl ::toolbay_sdk::__private::Declares<::toolbay_sdk::__private::#kind> for #name {
            const DECLARATION: ::toolbay_sdk::__private::#kind = #declaration;
        }
    }
    .into()
}

fn declare<A: Attribute>(
    options: TokenStream,
    function: &syn::ItemFn,
) -> syn::Result<proc_macro2::TokenStream> {
    let mut attribute = A::default();
    syn::meta::parser(|option| attribute.parse_option(&option)).parse(options)?;
    attribute.declaration(&Handler::new(function)?)
}

/// The name of an option, or nothing where it is a longer path.
fn option_name(option: &ParseNestedMeta) -> String {
    option.path.get_ident().map(ToString::to_string).unwrap_or_default()
}

/// Reads the value of `name = value` into its slot.
fn set<T: syn::parse::Parse>(slot: &mut Option<T>, option: &ParseNestedMeta) -> syn::Result<()> {
    match slot.replace(option.value()?.parse()?) {
        Some(_) => Err(option.error("this option is given twice; remove one")),
        None => Ok(()),
    }
}

/// An `Option` as an expression.
fn optional(value: Option<impl ToTokens>) -> proc_macro2::TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
