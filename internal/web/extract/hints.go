package extract

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// hints are what an element's tag, role and names say about it.
type hints uint32

const (
	hiddenHint     hints = 1 << iota // not shown, at least at first
	panelHint                        // shown when its tab or toggle is used
	chromeHint                       // part of the site, not of the page
	controlHint                      // menus and share bars: chrome, unless there is much to read in it
	asideHint                        // beside the content, which on some pages makes it the content
	filterHint                       // narrows a listing, and so has few sentences
	discussionHint                   // a whole section of comments
	reviewHint                       // customers' reviews
	commentHint                      // readers' comments, or a discussion's posts
	detailHint                       // bylines, tags, calls to action: clutter if it is short
	noteHint                         // a callout, quotation or footnote, even if it is marked up as an aside
	mainHint
	bodyHint // the text of an article
	postHint // the text of a post in a discussion
	authorHint
	dateHint
	signatureHint // in a thread; elsewhere it may be a function's
)

func (m *measurer) hintsOf(n *html.Node) (h hints) {
	switch n.DataAtom {
	case atom.Nav, atom.Dialog:
		h = chromeHint
	case atom.Footer:
		if n.Parent.DataAtom != atom.Blockquote {
			h = chromeHint
		}
	case atom.Aside:
		h = asideHint
	case atom.Main:
		h = mainHint
	case atom.Time:
		h = dateHint
	}
	for _, attr := range n.Attr {
		switch attr.Key {
		case "id":
			if strings.HasPrefix(attr.Val, "S:") { // React streams parts of a page hidden, and then moves them into place
				h |= panelHint
			} else if !hasTopicalID(n) {
				h |= hintsOfName(attr.Val)
			}
		case "class", "data-testid", "data-component", "data-role":
			named, seen := m.classes[attr.Val]
			if !seen {
				for name := range strings.FieldsSeq(attr.Val) {
					named |= hintsOfName(name)
				}
				m.classes[attr.Val] = named
			}
			h |= named
		case "role", "itemprop":
			h |= hintsOfTerm(attr.Val)
		case "hidden":
			if h |= hiddenHint; attr.Val == "until-found" {
				h |= panelHint
			}
		case "style":
			if strings.Contains(attr.Val, "none") || strings.Contains(attr.Val, "hidden") {
				if style := strings.ReplaceAll(attr.Val, " ", ""); strings.Contains(style, "display:none") || strings.Contains(style, "visibility:hidden") {
					h |= hiddenHint
				}
			}
		}
	}
	return h
}

// hasTopicalID reports whether an element's id is likely made from its heading, as in <section id="cookies">.
func hasTopicalID(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Div, atom.Section:
		for child := range n.ChildNodes() {
			if child.Type == html.ElementNode && child.FirstChild != nil {
				id := strings.ToLower(dom.Attr(n, "id"))
				return dom.HeadingLevel(child) > 0 && id != "comments" &&
					(n.DataAtom == atom.Section || strings.Contains(dom.Attr(n, "class"), "sect") || strings.EqualFold(dom.Text(child, 80), strings.ReplaceAll(id, "-", " ")))
			}
		}
	case atom.Ul, atom.Ol, atom.Table, atom.Td, atom.Form, atom.Header, atom.Aside:
	default:
		return true
	}
	return false
}

// hintsOfTerm reads an ARIA role or a schema.org property.
func hintsOfTerm(term string) hints {
	switch term {
	case "navigation", "banner", "contentinfo", "search", "dialog", "alertdialog", "menu", "menubar", "toolbar", "tooltip":
		return chromeHint
	case "complementary":
		return asideHint
	case "main":
		return mainHint
	case "tabpanel", "region":
		return panelHint
	case "note", "doc-footnote", "doc-endnotes", "doc-tip":
		return noteHint
	case "articleBody":
		return bodyHint
	case "text", "commentText":
		return postHint
	case "review":
		return asideHint | reviewHint
	case "author", "creator":
		return authorHint
	case "datePublished", "dateCreated":
		return dateHint
	}
	return 0
}

// hintsOfName reads one class or id, word by word.
func hintsOfName(name string) (h hints) {
	switch name {
	case "hidden", "hide", "d-none", "is-hidden":
		return hiddenHint
	case "md:block", "lg:block", "sm:block", "md:flex", "lg:flex", "sm:flex", "md:grid", "lg:grid", "d-md-block", "d-lg-block", "d-sm-block", "d-md-flex", "d-lg-flex":
		return panelHint // hidden on narrow screens only
	case "usa-banner", "w-form-done", "w-form-fail", "w-condition-invisible", "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "noprint", "mw-editsection":
		return chromeHint
	}
	if strings.ContainsAny(name, ":[") { // a utility class
		return 0
	}
	var previous string
	for word, rest := nextWord(name); word != ""; word, rest = nextWord(rest) {
		switch word {
		case "has", "with", "no", "not", "without", "enable", "show":
			return h // what follows is a setting, as in has-sidebar
		case "tag", "category", "cat":
			if previous == "" || previous == "product" && strings.HasPrefix(name, "product_") {
				return 0 // WordPress gives a post or product its tags as classes
			}
		}
		h |= hintsOfWord(previous, word)
		previous = word
	}
	return h
}

// nextWord cuts the first word off a name in any of the usual styles, and returns it in lower case.
func nextWord(name string) (word, rest string) {
	isLetter := func(c byte) bool { return (c|0x20)-'a' < 26 }
	start := 0
	for start < len(name) && !isLetter(name[start]) {
		start++
	}
	end := min(start+1, len(name))
	for end < len(name) && isLetter(name[end]) && (name[end] >= 'a' || name[end-1] < 'a') {
		end++
	}
	return strings.ToLower(name[start:end]), name[end:]
}

func hintsOfWord(previous, word string) hints {
	switch word {
	case "footer", "cookie", "cookies", "consent", "gdpr", "onetrust", "modal", "popup", "popover", "flyout", "navbox", "copyright", "minicart":
		return chromeHint
	case "nav", "navbar", "navigation", "subnav", "topnav", "sidenav", "menu", "submenu", "megamenu", "topbar", "toolbar", "breadcrumb", "breadcrumbs",
		"crumb", "pagination", "pager", "skip", "toc", "share", "sharing", "sharedaddy", "addthis", "social", "newsletter", "subscribe", "signup", "login",
		"ad", "ads", "advert", "advertisement", "advertising", "adsbygoogle", "outbrain", "taboola", "feedback", "reactions":
		return controlHint
	case "sidebar", "aside", "rail", "related", "relatedposts", "similar", "recommended", "recommendations", "recirc", "recirculation", "trending", "popular",
		"sponsored", "upsell", "upsells", "bio", "crosssell":
		return asideHint
	case "filter", "filters", "facet", "facets":
		return asideHint | filterHint
	case "reviews", "jdgm", "yotpo", "okendo", "stamped", "bazaarvoice": // and the services that shops embed them with
		return asideHint | reviewHint
	case "review":
		if previous == "customer" || previous == "user" || previous == "product" {
			return asideHint | reviewHint
		}
	case "cart", "drawer", "bar":
		if previous == "mini" || previous == "cart" || previous == "announcement" {
			return chromeHint
		}
	case "byline", "meta", "credit", "credits", "tags", "btn", "button", "buttons", "actions", "cta", "promo", "dropdown", "disclaimer", "disclosure", "likes":
		return detailHint
	case "author", "username", "bigusername", "poster", "creator":
		return authorHint
	case "name", "user":
		if previous == "user" || previous == "comment" {
			return authorHint
		}
	case "date", "time", "timestamp", "dateline", "published", "timeago", "age":
		return dateHint
	case "signature", "postsignature":
		return signatureHint
	case "comments", "commentlist", "disqus", "respond":
		return commentHint | discussionHint
	case "comment":
		return commentHint
	case "tab", "tabs", "panel", "pane", "accordion", "collapse", "faq", "answer", "toggle", "spoiler", "slide", "description":
		return panelHint
	case "quote", "note", "footnote", "footnotes", "admonition", "callout", "warning", "tip", "caution":
		return noteHint
	case "postbody", "postcontent", "postmsg", "cooked":
		return postHint
	case "body", "content", "text", "message":
		switch previous {
		case "article", "entry", "story", "markdown":
			return bodyHint
		case "post":
			return bodyHint | postHint
		case "message", "comment", "reply":
			return postHint
		}
	}
	return 0
}
