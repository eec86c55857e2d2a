//! HTML to Markdown, within bounds that keep any page inside the sandbox's stack, memory and time.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::Tracer;
use html5ever::{Attribute, ParseOpts, Parser};
use markup5ever_rcdom::{Handle, NodeData, RcDom};
use toolbay_sdk::Result;
use toolbay_sdk::http::Url;

/// The tree costs some hundreds of bytes a tag, and a call has 256 MiB unless given more.
const MOST_TAGS: usize = 400_000;
/// The parser looks through every open element at each tag, so its time is quadratic in depth.
const DEEPEST_PARSED: usize = 2_000;
/// Counting the open elements takes time too, so it is done once in this many tags.
const TAGS_BETWEEN_CHECKS: usize = 256;
/// The converter recurses, so elements below this are made siblings, as browsers make them.
const DEEPEST_CONVERTED: usize = 100;

/// Elements whose content is not the page's text.
const DROPPED: &[&str] =
    &["base", "iframe", "noembed", "noframes", "script", "style", "svg", "template", "title"];

pub struct Converted {
    pub markdown: String,
    pub title: Option<String>,
    /// Whether a bound left the rest of the page unread.
    pub incomplete: bool,
}

pub fn convert(html: &str, url: Url) -> Result<Converted> {
    let (document, incomplete) = parse(html);
    let mut tidier = Tidier { url, base: None, title: None };
    tidier.tidy(&document);

    // Padding would spend the model's tokens on spaces.
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let markdown = HtmlToMarkdown::builder().options(options).build().convert(&document)?;
    Ok(Converted { markdown, title: tidier.title, incomplete })
}

/// The tree of as much of `html` as the bounds allow, and whether they left any out.
fn parse(html: &str) -> (Handle, bool) {
    let mut options = ParseOpts::default();
    // No script runs here, so what a page puts in <noscript> is meant for us.
    options.tree_builder.scripting_enabled = false;
    let mut parser = html5ever::parse_document(RcDom::default(), options);

    let mut unread = html;
    for _ in 0..MOST_TAGS / TAGS_BETWEEN_CHECKS {
        if unread.is_empty() || open_elements(&parser) > DEEPEST_PARSED {
            break;
        }
        let end = unread.match_indices('<').nth(TAGS_BETWEEN_CHECKS);
        let batch;
        (batch, unread) = unread.split_at(end.map_or(unread.len(), |(at, _)| at));
        parser.process(batch.into());
    }
    (parser.finish().document, !unread.is_empty())
}

/// Asks the parser, since the tree doesn't show what is open in a template or moved out of a table.
fn open_elements(parser: &Parser<RcDom>) -> usize {
    struct Counter(Cell<usize>);
    impl Tracer for Counter {
        type Handle = Handle;
        fn trace_handle(&self, _: &Handle) {
            self.0.update(|count| count + 1);
        }
    }
    let counter = Counter(Cell::new(0));
    parser.tokenizer.sink.trace_handles(&counter);
    counter.0.get()
}

/// Readies a tree for conversion, and notes what its head says.
struct Tidier {
    url: Url,
    base: Option<Url>,
    title: Option<String>,
}

impl Tidier {
    fn tidy(&mut self, document: &Handle) {
        // Breadth first, so that <base> in the head is met before any link in the body.
        let mut parents = VecDeque::from([(document.clone(), 0)]);
        while let Some((parent, depth)) = parents.pop_front() {
            let mut pending: Vec<_> = parent.children.take().into_iter().rev().collect();
            while let Some(node) = pending.pop() {
                if !self.visit(&node) {
                    continue;
                }
                if depth < DEEPEST_CONVERTED {
                    parents.push_back((node.clone(), depth + 1));
                } else {
                    // An element keeps its own leading text, and so a paragraph stays one.
                    let mut children = node.children.borrow_mut();
                    let is_text = |it: &&Handle| matches!(it.data, NodeData::Text { .. });
                    let kept = children.iter().take_while(is_text).count();
                    pending.extend(children.drain(kept..).rev());
                    node.parent.set(Some(Rc::downgrade(&parent)));
                }
                parent.children.borrow_mut().push(node);
            }
        }
    }

    /// Whether to keep the node.
    fn visit(&mut self, node: &Handle) -> bool {
        let NodeData::Element { name, attrs, .. } = &node.data else { return true };
        let (tag, attributes) = (&*name.local, &mut *attrs.borrow_mut());
        match tag {
            "a" => attributes.retain_mut(|it| &*it.name.local != "href" || self.resolve(it)),
            "img" => attributes.retain_mut(|it| &*it.name.local != "src" || self.resolve(it)),
            "base" if self.base.is_none() => {
                let href = attributes.iter().find(|it| &*it.name.local == "href");
                self.base = href.and_then(|href| self.url.join(&href.value).ok());
            }
            "title" if self.title.is_none() => self.title = title_of(node),
            _ => {}
        }
        !DROPPED.contains(&tag)
    }

    /// Makes a link absolute, and says whether it leads anywhere that a reader could follow.
    fn resolve(&self, link: &mut Attribute) -> bool {
        match self.base.as_ref().unwrap_or(&self.url).join(&link.value) {
            Ok(url) if !matches!(url.scheme(), "data" | "javascript") => {
                link.value = url.as_str().into();
                true
            }
            _ => false,
        }
    }
}

fn title_of(element: &Handle) -> Option<String> {
    /// A title comes with every part of a page, and so has a bound of its own.
    const LONGEST: usize = 300;

    let children = element.children.borrow();
    let NodeData::Text { contents } = &children.first()?.data else { return None };
    let start: String = contents.borrow().trim().chars().take(LONGEST).collect();
    Some(start.split_whitespace().collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn converted(html: &str) -> Converted {
        convert(html, "https://a.test/docs/page".parse().unwrap()).unwrap()
    }

    #[test]
    fn keeps_what_a_reader_would_see() {
        for (html, markdown) in [
            ("<h1>Tea</h1><ul><li>Green<li>Black</ul>", "# Tea\n\n- Green\n- Black"),
            ("<style>p{}</style><p>a<script>b()</script><svg><text>c</text></svg>", "a"),
            ("<body><noscript><b>Plain</b></noscript>", "**Plain**"),
            ("<a href=next>n</a>", "[n](https://a.test/docs/next)"),
            ("<a href='//b.test/a b'>b</a>", "[b](https://b.test/a%20b)"),
            ("<base href=/v2/><a href=next>n</a>", "[n](https://a.test/v2/next)"),
            ("<img src=../a.png alt=A>", "![A](https://a.test/a.png)"),
            ("<a href='javascript:go()'>Go</a><img src='data:image/png;base64,AA'>", "Go"),
        ] {
            assert_eq!(converted(html).markdown, markdown, "{html}");
        }
    }

    #[test]
    fn takes_the_title_out_of_the_text() {
        let page = converted("<title>\n Tea &amp;\n cake </title>Menu");
        assert_eq!((page.title.as_deref(), &*page.markdown), (Some("Tea & cake"), "Menu"));
    }

    #[test]
    fn flattens_deep_nesting_and_keeps_its_text_in_order() {
        let (open, close) = ("<div>".repeat(1_500), "</div>".repeat(1_500));
        let page = converted(&format!("{open}<p>one</p><script>x</script>two{close}three"));
        assert_eq!(page.markdown.split_whitespace().collect::<Vec<_>>(), ["one", "two", "three"]);
        assert!(!page.incomplete);
    }

    #[test]
    fn stops_at_a_bound_and_says_so() {
        let deep = "<div>".repeat(100_000);
        let (in_table, in_template) = (format!("<table>{deep}"), format!("<template>{deep}"));
        for filler in [deep, in_table, in_template, "</i>".repeat(MOST_TAGS)] {
            let page = converted(&format!("first{filler}last"));
            assert_eq!((page.markdown.trim(), page.incomplete), ("first", true));
        }
    }
}
