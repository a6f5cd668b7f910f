package snapshot

import (
	"encoding/binary"

	"github.com/bits-and-blooms/bloom/v3"
)

// A full tile has 0.1% false positives with these.
const (
	bitsPerHundredKeys = 1438
	hashes             = 10
)

// Tile is a Bloom filter of the keys in one range.
type Tile struct {
	Range
	room   int // how many more keys fit before false positives pass 0.1%
	filter *bloom.BloomFilter
}

// NewTile returns a tile of keys, with an eighth of headroom.
func NewTile(bounds Range, keys []string) *Tile {
	room := max(len(keys)/8, 16)
	words := (len(keys)+room)*bitsPerHundredKeys/100/64 + 1
	t := &Tile{Range: bounds, room: room, filter: bloom.New(uint(words*64), hashes)}
	for _, key := range keys {
		t.filter.AddString(key)
	}
	return t
}

// MayHold reports whether key might be in the tile. Only false is certain.
func (t *Tile) MayHold(key string) bool { return t.filter.TestString(key) }

// Add adds key, and reports false if the tile's headroom is gone instead.
func (t *Tile) Add(key string) bool {
	if t.room == 0 {
		return false
	}
	t.room--
	t.filter.AddString(key)
	return true
}

// Encode implements Object.
func (t *Tile) Encode(generation uint64) []byte {
	b := beginObject(kindTile, generation, t.Range)
	b = binary.AppendUvarint(b, uint64(t.room))
	b = binary.AppendUvarint(b, uint64(t.filter.K()))
	b = binary.AppendUvarint(b, uint64(t.filter.Cap()))
	words := t.filter.BitSet().Words()
	b = append(make([]byte, 0, len(b)+8*len(words)), b...)
	for _, word := range words {
		b = binary.LittleEndian.AppendUint64(b, word)
	}
	return b
}

// decodeTile checks the sizes itself because bloom trusts them, and an m above
// the number of bits would make present keys look absent.
func decodeTile(d *decoder, bounds Range) *Tile {
	room, k, m := d.upTo(MaxBytes), d.upTo(64), d.upTo(8*MaxBytes)
	if !d.require(k > 0 && m > 0 && m%64 == 0 && m/8 == len(d.rest)) {
		return nil
	}
	bits := d.bytes(m / 8)
	words := make([]uint64, m/64)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(bits[8*i:])
	}
	return &Tile{Range: bounds, room: room, filter: bloom.FromWithM(words, uint(m), uint(k))}
}
