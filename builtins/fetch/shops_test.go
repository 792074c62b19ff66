package fetch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	shopHeader = `<div class=announcement-bar>JUNK shipping over $50</div><header><nav><a href=/>JUNK</a><a href=/cart>JUNK $0.00</a></nav></header>`
	shopFooter = `<footer><p>JUNK: we have sold ropes and anchors to the boats of this river since the first lock was built.</p></footer>`
	shopBlurb  = "Every line is laid by hand from three strands of tarred hemp, and is stretched before we coil it."
	shopFacets = `<ul><li><label><input type=checkbox>JUNK (4)</label><li><label><input type=checkbox>JUNK (9)</label><li><a href=?c=1>JUNK under $20</a></ul>`
)

// shopLayouts outline what shop programs emit for a grid of GOODS, and for each card in it.
var shopLayouts = []struct{ name, grid, card string }{
	{
		"Shopify",
		`<main><div class=collection-hero><h1>Ropes</h1><div class="collection-hero__description rte"><p>BLURB</div></div><div class="facets-vertical page-width"><aside class=facets-wrapper><form>FACETS</form></aside>
			<div class=product-grid-container><ul class="grid product-grid">GOODS</ul><nav class=pagination><a href=?page=2>JUNK</a></nav></div></div></main>`,
		`<li class=grid__item><div class=card-wrapper><div class=card__media><img src=/r.jpg alt=""></div><h3 class=card__heading><a href=/products/ID>NAME</a></h3>
			<div class=price><span class=visually-hidden>JUNK price</span><span class=price-item>PRICE</span></div></div></li>`,
	},
	{
		"WooCommerce",
		`<div class="content-sidebar-wrap"><div id=primary><main><h1 class=page-title>Ropes</h1><div class=term-description><p>BLURB</div><form class=woocommerce-ordering><select><option>JUNK</select></form>
			<ul class="products columns-4">GOODS</ul></main></div><div id=secondary class=widget-area role=complementary>FACETS</div></div>`,
		`<li class="product type-product product_cat-filters product_tag-popular"><a href=/product/ID><img src=/r.jpg alt=""><h2 class=woocommerce-loop-product__title>NAME</h2>
			<span class=price><bdi><span>$</span>AMOUNT</bdi></span></a><a href=?add=ID class="button add_to_cart_button">Add to cart</a></li>`,
	},
	{
		"Magento",
		`<main><h1 class=page-title>Ropes</h1><div class=category-description><p>BLURB</div><div class=columns><div class="column main"><div class="toolbar toolbar-products">JUNK</div>
			<div class="products wrapper grid"><ol class="products list items">GOODS</ol></div></div><div class="sidebar sidebar-main">FACETS</div></div></main>`,
		`<li class="item product product-item"><div class=product-item-info><a href=/ID.html><img src=/r.jpg alt=NAME></a><div class="product details"><strong class="product name"><a href=/ID.html>NAME</a></strong>
			<div class=price-box><span class=price>PRICE</span></div><form><input type=hidden><button>Add to Cart</button></form></div></div></li>`,
	},
	{
		"BigCommerce",
		`<main class=body><h1 class=page-heading>Ropes</h1><p>BLURB<div class=page><aside class=page-sidebar>FACETS</aside><div class=page-content><form data-product-compare><ul class=productGrid>GOODS</ul></form></div></div></main>`,
		`<li class=product><article class=card><figure class=card-figure><a href=/ID/><img src=/r.jpg alt=""></a><figcaption><button class="button quickview">Quick view</button><label class=button>Compare<input type=checkbox></label></figcaption></figure>
			<div class=card-body><h3 class=card-title><a href=/ID/>NAME</a></h3><span class=price>PRICE</span></div></article></li>`,
	},
	{
		"a grid inside its filter, with no pictures until scripts run",
		`<div><h1>Ropes</h1><div class=boost-filter-wrapper><div class=filter-tree>FACETS</div><div class=boost-filter-products>GOODS</div></div><p>BLURB</div>`,
		`<div class=boost-filter-product-item><div class=lazy data-bg=/r.jpg></div><a href=/p/ID>NAME</a><p>PRICE</p></div>`,
	},
	{
		"prices in words, and cards that are links",
		`<div><h1>Ropes</h1><p>BLURB</p><div class="grid grid-cols-4">GOODS</div></div>`,
		`<a href=/p/ID class=group><img src=/r.jpg alt=""><div>NAME</div><div>AMOUNT kr</div></a>`,
	},
}

func TestShopPrograms(t *testing.T) {
	for _, layout := range shopLayouts {
		// Many a theme says the same of every page.
		for _, head := range []string{"", `<meta property=og:type content=product>`, `<script type=application/ld+json>{"@type":"Product"}</script>`, `<script type=application/ld+json>{"@type":"Article"}</script>`} {
			for _, blurbs := range []int{1, 12} {
				t.Run(fmt.Sprint(layout.name, head, blurbs), func(t *testing.T) {
					goods, want := "", []string{shopBlurb}
					for i := range 8 {
						name, amount := fmt.Sprintf("Mooring line %d mm", 6+i), fmt.Sprintf("%d.50", 20+i)
						goods += strings.NewReplacer("NAME", name, "ID", fmt.Sprint(i), "PRICE", "$"+amount, "AMOUNT", amount).Replace(layout.card)
						want = append(want, name, amount)
					}
					page := strings.NewReplacer("GOODS", goods, "FACETS", shopFacets, "BLURB", strings.Repeat(shopBlurb+" ", blurbs)).Replace(layout.grid)
					doc, err := convert(t.Context(), pageOf(t, "<title>Ropes</title>"+head+shopHeader+page+shopFooter), &request{})
					testkit.Must(t, err)
					testkit.Contains(t, doc.Text, want...)
					testkit.Lacks(t, doc.Text, "JUNK")
				})
			}
		}
	}
}
