#!/bin/bash
# The health check of the NATS container.
# After a failed write, NATS refuses all others until it is restarted, and Docker restarts only a container that has ended.
# So this ends it, once its disk has room again.
exec 3<>/dev/tcp/127.0.0.1/8222 || exit 1
printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3
reply=$(cat <&3)
case $reply in
'HTTP/1.'?' 200 '*)
	exit 0
	;;
*'write error'* | *'JetStream not enabled'*)
	free_kib=$(df --output=avail -k /var/lib/nats | tail -n 1)
	if ((free_kib >= 16384)); then kill -TERM 1; fi
	;;
esac
echo "${reply##*$'\n'}"
exit 1
