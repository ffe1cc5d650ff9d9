#!/bin/sh
# Loads the active VCL's file again behind two subroutines that close each connection, and switches
# to it. The subroutines come first, as a `return` in the user's own would skip them. The switch
# waits for the new VCL's probes, or it would answer 503. It is repeated whenever something else,
# such as an operator's controller, has switched to another VCL.

adm() { varnishadm -t 60 "$@"; }
active() { adm vcl.list | sed -n 's/^active[^0-9]*[0-9]* *\([^ ]*\).*/\1/p'; }
sick() { adm backend.list "$1.*" | grep -ciw sick; }
close='{ set resp.http.Connection = \"close\"; }'
announce() {
  file=$(adm vcl.show -v "$1" | sed -n '1s|^// VCL.SHOW [0-9]* [0-9]* ||p')
  subs="sub vcl_deliver $close sub vcl_synth $close"
  adm vcl.inline "$2" "\"vcl 4.1; $subs include \\\"$file\\\";\"" || return
  while [ "$(sick "$2")" -gt "$(sick "$1")" ] && [ "$(active)" = "$1" ]; do sleep 1; done
  [ "$(active)" = "$1" ] && adm vcl.use "$2"
}
# shellcheck disable=SC1007
seen= count=0
while vcl=$(active); [ "$vcl" ]; do
  case $vcl in
    lameduck-*) ;;
    "$seen") ;;
    *) count=$((count + 1)); announce "$vcl" "lameduck-$$-$count" ;;
  esac
  seen=$vcl
  sleep 1
done
