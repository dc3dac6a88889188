// Package signin decides who may use the review console. It signs reviewers in by one-time link,
// token or OpenID Connect, and keeps other sites from acting through a reviewer's browser.
//
// # What protects a sign-in
//
//   - DNS rebinding: Host must be that of console.url, or the answer is 421.
//   - Other sites, and other ports of the same host, may link to the console and nothing more. That is checked by Origin
//     and Sec-Fetch-Site, and each change also needs the CSRF token.
//   - Browsers send a cookie to every port of a host, so the cookie is only half of a sign-in. Every request also needs
//     the sign-in's key, which never leaves the console's origin.
//   - Another server may set or remove the cookie. So the browser also keeps the sign-in in its storage for the
//     console's origin, and puts the cookie back. Without JavaScript, a link from elsewhere asks the person to sign in
//     again.
//   - Cookies are signed for this console.url, HttpOnly and SameSite=Lax. Over HTTPS they are also Secure and __Host-.
//   - The content security policy allows no inline script or style, no other origin and no framing.
//   - Failed sign-ins are counted for each way and client address. Behind a proxy, all clients share its address.
//
// Sign-outs are kept in the stream DH_ANSWERS, or without NATS_URL in console/ in the state directory. While they cannot
// be read, the console answers 503. Past 100 sign-outs in a day, a reviewer's oldest sign-ins end too.
//
// # OpenID Connect
//
// The console uses the code flow with PKCE, state and nonce. It asks for the scopes openid and email, and for groups if
// a group is listed and the provider offers that scope. Claims come from the ID token, or else from UserInfo. One
// person's listed groups may take 2 KiB, which is 44 of Entra's. The provider is first contacted when someone signs in,
// so the console starts and tokens work while it is down.
package signin
