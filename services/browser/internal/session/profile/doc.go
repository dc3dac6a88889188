// Package profile restores a profile into a session, and saves what the session then changes.
//
// A profile is saved before each navigate, act and close returns, every 2 s, and at shutdown. So a kill loses at most
// what a page stored by itself since then. Only what the session changed is saved, cookie by cookie, key by key and
// record by record: an idle session undoes nothing, and of two changes to one cookie the later stays. A session whose
// profile has been removed or replaced goes on, and saves no more.
//
// A large IndexedDB database is the exception: calls do not wait for it, and it is saved in the background and at close.
//
// Restoring sends no request, though a full Chrome may connect to the profile's origins in advance, through the gate.
// Restored HttpOnly cookies, and values with names like "token", are masked if a page shows them, from 16 bytes on.
//
// IndexedDB keeps its versions, stores, indexes and values, including dates, binary data, maps, blobs and extractable
// keys. An auto-increment store goes on from its highest key. A record with a non-extractable CryptoKey or an object
// such as a file handle is left out. So is a database over the limits, which the session does not read again.
package profile
