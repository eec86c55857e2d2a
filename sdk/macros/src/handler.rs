//! The function under an attribute: its parameters, result and doc comment.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, FnArg, ItemFn, LitStr, Meta, ReturnType, Type};

const PARAMETERS: &str = "expected `(args: YourStruct, context: &AppContext)`, where either may be left out; \
    put every argument in one struct that derives `Deserialize` and `JsonSchema`";

/// Types that someone might take for an argument, though they give it no name.
const UNNAMED: &[&str] = &[
    "String", "Vec", "Option", "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "isize",
    "u8", "u16", "u32", "u64", "usize",
];

pub struct Handler<'a> {
    function: &'a ItemFn,
    arguments: Option<&'a Type>,
    takes_context: bool,
    pub result: &'a Type,
}

impl<'a> Handler<'a> {
    pub fn new(function: &'a ItemFn) -> syn::Result<Self> {
        let signature = &function.sig;
        if let Some(keyword) = &signature.asyncness {
            let message = "remove `async`: each call has an instance of its own, so it may block";
            return Err(Error::new_spanned(keyword, message));
        }
        if !signature.generics.params.is_empty() {
            let message = "remove the generics: a schema needs concrete types";
            return Err(Error::new_spanned(&signature.generics, message));
        }
        let ReturnType::Type(_, result) = &signature.output else {
            let message = "return a `Result`, such as `Result<String>` or `Result<()>`";
            return Err(Error::new_spanned(&signature.ident, message));
        };

        let mut handler = Self { function, arguments: None, takes_context: false, result };
        for (position, parameter) in signature.inputs.iter().enumerate() {
            match parameter {
                FnArg::Typed(typed) if !handler.takes_context && is_context(&typed.ty) => {
                    handler.takes_context = true
                }
                FnArg::Typed(typed) if position == 0 && may_be_arguments(&typed.ty) => {
                    handler.arguments = Some(&typed.ty);
                }
                _ => return Err(Error::new_spanned(parameter, PARAMETERS)),
            }
        }
        Ok(handler)
    }

    /// The name that the author chose, or else the function's.
    pub fn name(&self, chosen: Option<LitStr>) -> LitStr {
        let function = &self.function.sig.ident;
        chosen.unwrap_or_else(|| LitStr::new(&function.unraw().to_string(), function.span()))
    }

    /// The lines of the doc comment, as an expression.
    pub fn doc(&self) -> syn::Result<TokenStream> {
        let lines: Vec<_> = (self.function.attrs.iter())
            .filter_map(|attribute| match &attribute.meta {
                Meta::NameValue(meta) if meta.path.is_ident("doc") => Some(&meta.value),
                _ => None,
            })
            .collect();
        if lines.is_empty() {
            let message =
                "add a doc comment (`/// ...`): it is the description that the model reads";
            return Err(Error::new_spanned(&self.function.sig.ident, message));
        }
        Ok(quote!(::toolbay_sdk::__private::Doc(&[#(#lines),*])))
    }

    /// The function that makes the schema of the arguments.
    pub fn input_schema(&self) -> TokenStream {
        match self.arguments {
            Some(ty) => quote_spanned!(ty.span()=> ::toolbay_sdk::__private::input_schema::<#ty>),
            None => quote!(::toolbay_sdk::__private::empty_schema),
        }
    }

    /// A closure that reads the arguments with the SDK's function `parse`, calls the handler, and
    /// converts what it returns with the SDK's function `finish`.
    pub fn run(&self, parse: TokenStream, finish: TokenStream) -> TokenStream {
        let (function, result) = (&self.function.sig.ident, self.result);
        let arguments =
            self.arguments.map(|ty| quote!(::toolbay_sdk::__private::#parse::<#ty>(_arguments)?,));
        let context = self.takes_context.then(|| quote!(_context));
        quote! {
            |_arguments, _context| ::toolbay_sdk::__private::#finish::<#result>(#function(#arguments #context))
        }
    }
}

fn is_context(ty: &Type) -> bool {
    matches!(ty, Type::Reference(to) if to.mutability.is_none() && type_name(&to.elem) == "AppContext")
}

fn may_be_arguments(ty: &Type) -> bool {
    let name = type_name(ty);
    !name.is_empty() && name != "AppContext" && !UNNAMED.contains(&name.as_str())
}

/// The last segment of a type's path, or nothing where it has no path.
fn type_name(ty: &Type) -> String {
    match ty {
        Type::Group(group) => type_name(&group.elem),
        Type::Path(ty) => {
            ty.path.segments.last().map(|last| &last.ident).to_token_stream().to_string()
        }
        _ => String::new(),
    }
}
