package fetch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var threadPosts = []string{
	"My depth gauge has read zero ever since the river came up last week, and I cannot tell whether the sensor or the display is at fault.",
	"Same here.",
	"Silt scatters the echo, so the gauge finds no bottom. Wait until the water clears before you replace anything that costs money.",
	"Check the plug behind the panel too. Mine had turned green after one winter, and a wire brush brought the reading back.",
	"Thanks, that was it!",
}

// forumLayouts outline what forum programs emit. In a post, AUTHOR, DATE and TEXT are what a reader wants, and JUNK is not.
var forumLayouts = []struct{ name, head, first, open, post, shut string }{
	{
		name: "phpBB 3", open: `<div id=page-body>`, shut: `</div>`,
		post: `<div class="post has-profile bg2"><div class=inner><dl class=postprofile><dt><a class=username href="memberlist.php?u=2">AUTHOR</a><dd><b>Posts:</b> JUNK</dl>
			<div class=postbody><div><h3><a href=#p1>Re: JUNK</a></h3><p class=author>by <a class=username href="memberlist.php?u=2">AUTHOR</a> » <time>DATE</time></p>
			<div class=content>TEXT</div><div class=signature>JUNK LONG</div></div></div></div></div>`,
	},
	{
		name: "vBulletin 4", open: `<ol id=posts class=posts>`, shut: `</ol>`,
		post: `<li class="postbitlegacy postcontainer"><div class=posthead><span class="postdate old"><span class=date>DATE</span></span></div><div class=postdetails>
			<div class=userinfo><a class="username offline popupctrl" href="member.php?2">AUTHOR</a><dl><dt>Posts<dd>JUNK</dl></div><div class=postbody><div class=postrow><div class=content>
			<div id=post_message_1><blockquote class="postcontent restore">TEXT</blockquote></div></div></div>
			<div class=after_content><blockquote class="signature restore"><div class=signaturecontainer>JUNK LONG</div></blockquote></div></div></div></li>`,
	},
	{
		name: "vBulletin 5", open: `<ul class="conversation-list">`, shut: `</ul>`,
		post: `<li class="b-post js-post" itemscope itemtype="http://schema.org/Comment"><div class="userinfo b-userinfo"><div class=author><strong><a href="/member/2">AUTHOR</a></strong></div><ul><li>Posts: JUNK</ul></div>
			<div class=b-post__body><div class=b-post__timestamp><time>DATE</time></div><div class="b-post__content js-post__content"><div class="js-post__content-text restore" itemprop=text>TEXT</div></div>
			<div class="post-signature restore">JUNK LONG</div></div></li>`,
	},
	{
		name: "XenForo 1", open: `<form><ol class=messageList>`, shut: `</ol></form>`,
		post: `<li class=message><div class=messageUserInfo><h3 class=userText><a class=username href="members/2/">AUTHOR</a><em class=userTitle>JUNK</em></h3></div><div class="messageInfo primaryContent">
			<div class=messageContent><article><blockquote class="messageText SelectQuoteContainer baseHtml">TEXT</blockquote></article></div><div class="baseHtml signature"><aside>JUNK LONG</aside></div>
			<div class=messageMeta><span class=DateTime>DATE</span></div></div></li>`,
	},
	{
		name: "Invision 4", open: `<div id=comments class=cTopic><div id=elPostFeed data-role=commentFeed><form>`, shut: `</form></div></div>`,
		post: `<article class="cPost ipsBox ipsComment"><aside class="ipsComment_author cAuthorPane"><h3 class=cAuthorPane_author><a href="/profile/2/">AUTHOR</a></h3><ul><li>JUNK</ul></aside>
			<div class=ipsColumn><div class="ipsComment_content"><div class=ipsComment_meta>Posted <time>DATE</time></div><div class=cPost_contentWrap>
			<div data-role=commentContent class=ipsType_richText><p>TEXT</p></div><div data-role=memberSignature>JUNK LONG</div></div></div></div></article>`,
	},
	{
		name: "SMF 2", open: `<div id=forumposts><form>`, shut: `</form></div>`,
		post: `<div class=windowbg><div class=post_wrapper><div class=poster><h4><a href="index.php?action=profile;u=2">AUTHOR</a></h4><ul><li>Posts: JUNK</ul></div><div class=postarea>
			<div class=keyinfo><h5><a href="index.php?topic=1.msg2">Re: JUNK</a></h5><div class=smalltext>« <strong>Reply #1 on:</strong> DATE »</div></div>
			<div class=post><div class=inner id=msg_2>TEXT</div></div></div><div class=moderatorbar><div class=signature>JUNK LONG</div></div></div></div>`,
	},
	{
		name: "MyBB", open: `<table class=tborder><tr><td><div id=posts>`, shut: `</div></table>`,
		post: `<div class=post><div class=post_author><div class=author_information><strong><a href="member.php?uid=2">AUTHOR</a></strong><br>JUNK</div></div><div class=post_content>
			<div class=post_head><span class=post_date>DATE</span></div><div class="post_body scaleimages">TEXT</div><div class="signature scaleimages">JUNK LONG</div></div></div>`,
	},
	{
		name: "PunBB", open: `<div id=brdmain>`, shut: `</div>`,
		post: `<div class=blockpost><h2><span><a href="viewtopic.php?pid=2">DATE</a></span></h2><div class=box><div class=postbody><div class=postleft><dl><dt><strong>AUTHOR</strong><dd>Posts: JUNK</dl></div>
			<div class=postright><h3>Re: JUNK</h3><div class=postmsg><p>TEXT</p></div><div class="postsignature postmsg"><p>JUNK LONG</p></div></div></div></div></div>`,
	},
	{
		name: "bbPress", open: `<article class=topic><div class=entry-content><div id=bbpress-forums><ul class="forums bbp-replies"><li class=bbp-body>`, shut: `</ul></div></div></article>`,
		post: `<div class=bbp-reply-header><div class=bbp-meta><span class=bbp-reply-post-date>DATE</span></div></div><div class="reply type-reply"><div class=bbp-reply-author>
			<a class=bbp-author-link href="/users/2/"><span class=bbp-author-name>AUTHOR</span></a><div class=bbp-author-role>JUNK</div></div><div class=bbp-reply-content><p>TEXT</p></div></div>`,
	},
	{
		name: "Vanilla", open: `<div class=CommentsWrap><ul class="MessageList DataList Comments">`, shut: `</ul></div>`,
		first: `<div class="MessageList Discussion"><div class="Item ItemDiscussion"><div class="Item-Header DiscussionHeader"><span class=Author><a class=Username href="/profile/2">AUTHOR</a></span> <time>DATE</time></div>
			<div class=Item-Body><div class="Message userContent">TEXT</div></div></div></div>`,
		post: `<li class="Item ItemComment"><div class=Comment><div class="Item-Header CommentHeader"><span class=Author><a class=Username href="/profile/2">AUTHOR</a></span><span class=RoleTitle>JUNK</span> <time>DATE</time></div>
			<div class=Item-Body><div class="Message userContent">TEXT</div><div class="Signature UserSignature userContent">JUNK LONG</div></div></div></li>`,
	},
	{
		name: "Khoros", open: `<div class=lia-component-message-list>`, shut: `</div>`,
		post: `<div class=lia-panel-message><div class=lia-quilt-forum-message><div class=lia-message-author><a class="lia-user-name-link" href="/user/2">AUTHOR</a><div class=lia-message-author-rank>JUNK</div></div>
			<div class=lia-message-post-date>DATE</div><ul class=lia-menu-dropdown-items><li><a href=/mark>JUNK</a></ul><div class=lia-message-body><div class=lia-message-body-content><p>TEXT</p></div>
			<div class="UserSignature lia-message-signature">JUNK LONG</div></div></div></div>`,
	},
	{
		name: "NodeBB", open: `<ul class="posts timeline">`, shut: `</ul>`,
		post: `<li component=post itemscope itemtype="http://schema.org/Comment"><div class=post-container><div class=post-header><a href="/user/2" itemprop=author>AUTHOR</a> <span class=timeago>DATE</span></div>
			<div class="content text-break" component=post/content itemprop=text><p>TEXT</p></div><div class=post-signature>JUNK LONG</div></div></li>`,
	},
	{
		name: "Zendesk", open: `<section class=post-comments><ul id=comments class=comment-list>`, shut: `</ul></section>`,
		first: `<article class=post><div class=post-author><a href="/profiles/2">AUTHOR</a> <time>DATE</time></div><section class=post-content><div class=post-body>TEXT</div></section></article>`,
		post: `<li class=comment><div class=comment-wrapper><div class=comment-info><div class=comment-author><div class=comment-meta><a href="/profiles/2">AUTHOR</a><ul><li><time>DATE</time></ul></div></div>
			<section class=comment-body>TEXT</section></div><div class=comment-actions-container><span class=vote-sum>JUNK</span></div></div></li>`,
	},
	{
		name: "Arc", open: `<table class=comment-tree>`, shut: `</table>`,
		first: `<table class=fatitem><tr><td class=subtext><a class=hnuser href="user?id=2">AUTHOR</a> <span class=age>DATE</span><tr><td><div class=toptext>TEXT</div></table>`,
		post: `<tr class="athing comtr"><td><table><tr><td class=ind><td class=default><div><span class=comhead><a class=hnuser href="user?id=2">AUTHOR</a> <span class=age><a href="item?id=2">DATE</a></span>
			<span class=navs> | <a href=#1>JUNK</a></span></span></div><div class=comment><div class="commtext c00">TEXT</div><div class=reply><a href="reply?id=2">JUNK</a></div></div></table></tr>`,
	},
	{
		name: "Lobsters", open: `<ol class="comments comments1">`, shut: `</ol>`,
		first: `<div class=byline><a class=u-author href="/~2">AUTHOR</a> <time>DATE</time></div><div class=story_content><div class=story_text><p>TEXT</p></div></div>`,
		post: `<li class=comments_subtree><div class=comment><div class=voters><a class=upvoter href=/login>JUNK</a></div><div class=details><div class=byline><a href="/~2">AUTHOR</a> <a href=/c/2><time>DATE</time></a></div>
			<div class=comment_text><p>TEXT</p></div></div></div></li>`,
	},
	{
		name: "Lemmy", open: `<ul class=comments>`, shut: `</ul>`,
		first: `<div class=post-listing><a class=person-listing href="/u/2">AUTHOR</a> <span class=moment-time>DATE</span><article id=postContent><div class=md-div><p>TEXT</p></div></article></div>`,
		post: `<li class="comment list-unstyled"><article class="details comment-node"><div><a class=person-listing href="/u/2">AUTHOR</a><span class=badge>JUNK</span> <span class=moment-time>DATE</span></div>
			<div class=comment-content><div class=md-div><p>TEXT</p></div></div><div class=comment-bottom-btns><button>JUNK</button></div></article></li>`,
	},
	{
		name: "a link aggregator", open: `<div class=comment-area><div class="sitetable nestedlisting">`, shut: `</div></div>`,
		first: `<div class="thing link"><div class=entry><p class=tagline><time>DATE</time> by <a class=author href="/user/2">AUTHOR</a></p><form class=usertext><div class="usertext-body md-container"><div class=md><p>TEXT</p></div></div></form></div></div>`,
		post: `<div class="thing comment"><div class=entry><p class=tagline><a class=author href="/user/2">AUTHOR</a> <span class=score>JUNK</span> <time>DATE</time></p><form class=usertext><input type=hidden>
			<div class="usertext-body md-container"><div class=md><p>TEXT</p></div></div></form><ul class="flat-list buttons"><li><a href=/p>JUNK</a></ul></div><div class=child></div></div>`,
	},
	{
		name: "utility classes", open: `<div class="flex flex-col">`, shut: `</div>`,
		post: `<div class="p-4 border"><div class="flex gap-2"><a href="/u/2">AUTHOR</a><span class=text-xs>JUNK</span><time>DATE</time></div><div class="prose mt-2"><p>TEXT</p></div>
			<div class="flex gap-4"><button>JUNK</button></div></div>`,
	},
}

func TestForumPrograms(t *testing.T) {
	for _, layout := range forumLayouts {
		for _, address := range []string{"https://example.com/forum/1", "https://example.com/1"} {
			t.Run(layout.name+" at "+address, func(t *testing.T) {
				var page strings.Builder
				page.WriteString(`<title>Gauge</title><link rel=canonical href="` + address + `"><div><a href=/>JUNK</a> <a href=/new>JUNK</a></div><div id=wrap><h1>Gauge reads zero</h1>`)
				for i, text := range threadPosts {
					post := layout.post
					if i == 0 && layout.first != "" {
						post = layout.first + layout.open
					} else if i == 0 {
						post = layout.open + post
					}
					page.WriteString(strings.NewReplacer("AUTHOR", fmt.Sprint("user", i), "DATE", fmt.Sprintf("May %d, 2024, 10:15", i+1), "TEXT", text,
						"LONG", "Twenty years afloat, and still learning something new on every single trip down the river.").Replace(post))
				}
				page.WriteString(layout.shut + `<div><h3>Other topics</h3><ul><li><a href=/2>JUNK about anchors</a><li><a href=/3>JUNK about ropes</a></ul></div></div>`)
				doc, err := convert(t.Context(), pageOf(t, page.String()), &request{})
				testkit.Must(t, err)
				testkit.Contains(t, doc.Text, threadPosts...)
				testkit.Contains(t, doc.Text, "user1", "user4")
				testkit.Lacks(t, doc.Text, "JUNK")
			})
		}
	}
}

func TestOnlyWhatStandsAboveIsCutFromAQuotation(t *testing.T) {
	post := func(text string) string { return `<div><div class=postbody>` + text + `</div></div>` }
	quote := func(text string) string {
		return post(`<blockquote><cite>user0 wrote:</cite><p>` + text + `</blockquote>` + threadPosts[1])
	}
	altered := strings.Replace(threadPosts[0], "cannot", "can", 1)
	page := `<link rel=canonical href=/forum/1>` + post(threadPosts[0]) + quote(threadPosts[0]) + quote(altered) + quote(threadPosts[2]) + post(threadPosts[2])
	doc, err := convert(t.Context(), pageOf(t, page), &request{})
	testkit.Must(t, err)
	testkit.Contains(t, doc.Text, "> My depth gauge has read zero ever since the […]", "> "+altered, "> "+threadPosts[2])
	testkit.Equal(t, strings.Count(doc.Text, threadPosts[0]), 1)
	testkit.Equal(t, strings.Count(doc.Text, "user0 wrote:"), 3)
}

func TestSignedAndDatedEntriesWithHeadingsAreNoThread(t *testing.T) {
	for _, heading := range []string{`<h2>VERSION</h2>`, `<header><h3><a href=#v>VERSION</a></h3></header>`} {
		page := []byte(`<main><h1>Releases</h1>`)
		for i := range 4 {
			page = fmt.Appendf(page, `<section class=release>%s<div><a class=author href=/u/1>user1</a> <time>May %d</time></div><div class=notes><p>%s</div></section>`,
				strings.ReplaceAll(heading, "VERSION", fmt.Sprint("Version 1.", i)), i+1, threadPosts[0])
		}
		doc, err := convert(t.Context(), pageOf(t, string(page)), &request{})
		testkit.Must(t, err)
		testkit.Contains(t, doc.Text, "Version 1.0", "Version 1.3", threadPosts[0])
	}
}
