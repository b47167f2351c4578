package main

// What Redis holds. data/rival_keys.py fills it, and numbers are big-endian.
//
//	rival:timeline:USER_ID  entries, oldest first
//	rival:outbox:AUTHOR     the same, for a celebrity
//	rival:reader:USER_ID    a readerRecord
//	rival:post:POSITION     a storedPost

import (
	"encoding/binary"
	"sort"
	"strconv"
)

const entryBytes = 20

func timelineKey(userID string) string { return "rival:timeline:" + userID }
func readerKey(userID string) string   { return "rival:reader:" + userID }
func outboxKey(author uint64) string   { return "rival:outbox:" + strconv.FormatUint(author, 10) }

func postKey(position uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte("rival:post:"), position))
}

// entry holds all that decides whether a post shows, so only posts that do show are fetched.
type entry struct {
	position  uint64
	original  uint64 // on a repost, the position of what it reposts
	repliesTo uint32 // on a reply to another author, that author
}

func (e entry) encode() []byte {
	out := binary.BigEndian.AppendUint64(nil, e.position)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(out, e.original), e.repliesTo)
}

func lastEntry(entries string) entry {
	at := len(entries) - entryBytes
	return entry{uint64At(entries, at), uint64At(entries, at+8), uint32At(entries, at+16)}
}

// readerRecord is 4-byte numbers: a count of celebrities, those celebrities, and then, in
// ascending order, the reader and all the accounts that they follow.
type readerRecord string

func (r readerRecord) number(i int) uint32    { return uint32At(string(r), 4*i) }
func (r readerRecord) celebrities() int       { return int(r.number(0)) }
func (r readerRecord) celebrity(i int) uint64 { return uint64(r.number(1 + i)) }

func (r readerRecord) isOrFollows(author uint32) bool {
	first := 1 + r.celebrities()
	count := len(r)/4 - first
	at := sort.Search(count, func(i int) bool { return r.number(first+i) >= author })
	return at < count && r.number(first+at) == author
}

func uint32At(s string, at int) uint32 { return binary.BigEndian.Uint32([]byte(s[at : at+4])) }
func uint64At(s string, at int) uint64 { return binary.BigEndian.Uint64([]byte(s[at : at+8])) }
