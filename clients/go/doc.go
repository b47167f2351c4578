// Package fanfold is a client for the Fanfold home-feed server.
//
// A [Client] has the methods of the generated stubs in package fanfoldv1, and adds deadlines, safe
// retries, credentials, balancing and batching beneath them. [Pages] and [Items] range over any
// paged method, and [GatherUsers] keeps the users that come with the pages. [Client.Watch] follows
// the count of a reader's new posts, [Client.WatchUnread] the count of their unread notifications,
// and [Client.WatchEvents] every change. A call that fails returns an [*Error].
package fanfold
