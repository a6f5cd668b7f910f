package snapshot

import (
	"encoding/binary"
	"sort"
)

// MaxChildren is the most children that a page lists.
const MaxChildren = 512

// Child is a page's entry for the keys from Low up to the next child's Low.
type Child struct {
	Low string
	ID  ID
}

// Page divides its range among its children. They are in order, and the first
// starts where the page does.
type Page struct {
	Range
	Children []Child
}

// Find returns the index of the child for key, which the page must cover.
func (p *Page) Find(key string) int {
	return sort.Search(len(p.Children), func(i int) bool { return p.Children[i].Low > key }) - 1
}

// ChildRange returns the range of child i.
func (p *Page) ChildRange(i int) Range {
	if i+1 < len(p.Children) {
		return Range{Low: p.Children[i].Low, High: p.Children[i+1].Low}
	}
	return Range{Low: p.Children[i].Low, High: p.High}
}

// Encode implements Object.
func (p *Page) Encode(generation uint64) []byte {
	b := beginObject(kindPage, generation, p.Range)
	b = binary.AppendUvarint(b, uint64(len(p.Children)))
	previous := p.Low
	for _, child := range p.Children {
		// Neighbours share most of their prefix, so only the rest is stored.
		shared := SharedPrefix(previous, child.Low)
		b = binary.AppendUvarint(b, uint64(shared))
		b = appendString(b, child.Low[shared:])
		b = binary.LittleEndian.AppendUint64(b, uint64(child.ID))
		previous = child.Low
	}
	return b
}

func decodePage(d *decoder, bounds Range) *Page {
	p := &Page{Range: bounds, Children: make([]Child, d.upTo(MaxChildren))}
	d.require(len(p.Children) > 0)
	previous := bounds.Low
	for i := range p.Children {
		low := previous[:d.upTo(min(len(previous), maxSharedPrefix))] + d.string()
		ordered := low > previous
		if i == 0 {
			ordered = low == bounds.Low
		}
		d.require(ordered && bounds.Covers(low))
		p.Children[i] = Child{Low: low, ID: ID(d.word())}
		previous = low
	}
	return p
}

// maxSharedPrefix is longer than any key. It stops a small page from decoding
// into a huge one.
const maxSharedPrefix = 4096

// SharedPrefix returns how many leading bytes a and b have in common.
func SharedPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
