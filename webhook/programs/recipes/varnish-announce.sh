#!/bin/sh
# Tells a Varnish's clients and peers that it is leaving, with no change to its VCL.
#
# It loads the active VCL's file again behind subroutines that close each connection and fail the
# peers' probes. They come first, as a `return` in the user's own would skip them. It does so again
# whenever something else, such as an operator's controller, has switched to another VCL.

adm() { varnishadm -t 60 "$@"; }
active() { adm vcl.list | sed -n 's/^active[^0-9]*[0-9]* *\([^ ]*\).*/\1/p'; }
sick() { adm backend.list "$1.*" | grep -ciw sick; }

# Reads VCL. Prints the backends that are this server itself, a bar, and VCL that fails the probes
# of its peers. Replicas share their VCL, so a peer is a probed backend on one of our own ports.
# A request is its probe only if it comes from a peer, and has the probe's headers and no client's.
peers() {
  awk -v ports=" $(adm debug.listen_address | tr '\n' ' ')" \
    -v own=" localhost 127.0.0.1 ::1 $(hostname) $(hostname -i) " '
    function token(word, quoted) {
      if (quoted || word !~ /^[.{}=;]/) {
        if (!depth) { kind = name; name = word }
        else if (field) value[kind " " name, field] = value[kind " " name, field] word "\n"
      } else if (word == "{") {
        if (!depth++) declared[kind " " name] = name
        if (field == ".probe") value[kind " " name, field] = "inline probe\n"
        field = ""
      } else if (word == "}") depth--
      else if (word == ";") field = ""
      else if (word != "=" && kind ~ /^(backend|probe)$/) field = word
    }
    function get(block, field, absent,  text) {
      text = value[block, field]
      return text == "" ? absent : substr(text, 1, length(text) - 1)
    }
    function is(variable, text) { return " && req." variable " == {\"" text "\"}" }
    function matching(request,  lines, words, count, n, header, test) {
      count = split(request, lines, "\n")
      split(lines[1], words, " ")
      test = is("method", words[1]) is("url", words[2])
      for (n = 2; n <= count; n++) {
        header = tolower(substr(lines[n], 1, index(lines[n], ":") - 1))
        gsub(/^[^:]*:[ \t]*|[ \t]+$/, "", lines[n])
        # Varnish has added to these two by now.
        if (header !~ /^(via|x-forwarded-for)?$/) test = test is("http." header, lines[n])
      }
      for (n = split("user-agent accept accept-encoding x-varnish", words, " "); n; n--)
        if (!index(tolower(request), "\n" words[n] ":")) test = test " && !req.http." words[n]
      return test
    }
    {
      for (rest = $0; rest != ""; rest = substr(rest, used + 1)) {
        if (closer) {
          if (!(used = index(rest, closer))) break
          if (closer ~ /"/) token(substr(rest, 1, used - 1), 1)
          used += length(closer) - 1
          closer = ""
        } else if (rest ~ /^(#|\/\/)/) break
        else {
          match(rest, /^(\/\*|C[{]|[{]"|"""|[-A-Za-z0-9_.]+|[ \t\r]+|.)/)
          word = substr(rest, 1, used = RLENGTH)
          if (word ~ /^"/) closer = word
          else if (word == "{\"") closer = "\"}"
          else if (word == "/*") closer = "*/"
          else if (word == "C{") closer = "}C"
          else if (word !~ /^[ \t\r]/) token(word)
        }
      }
    }
    END {
      for (block in declared) {
        probe = get(block, ".probe", "default")
        probe = probe == "inline probe" ? block : "probe " probe
        host = address = get(block, ".host")
        port = get(block, ".port", 80)
        if (address ~ /^(\[.*\]|[^:]*):[0-9]+$/) {
          port = address; sub(/.*:/, "", port); sub(/:[0-9]+$/, "", address)
        }
        gsub(/\[|\]/, "", address)
        if (host == "" || !(probe in declared) || !index(ports, " " port " ")) continue
        acl = acl " (\"" address "\");"
        if (address ~ /^[A-Za-z][^:]*$/) sub(/\..*/, "", address)
        if (index(own, " " address " ")) printf "%s ", declared[block]
        # A VCL that leaves this server out does not say what its peers call it.
        for (n = split(host own, hosts, " "); n; n--) {
          plain = "GET " get(probe, ".url", "/") "\nConnection: close\nHost: "
          tests[matching(get(probe, ".request", plain get(block, ".host_header", hosts[n])))]
        }
      }
      printf "|"
      if (!acl) exit
      printf "acl lameduck_peers {%s } sub vcl_recv {", acl
      for (test in tests) {
        printf " if (remote.ip ~ lameduck_peers && req.http.x-forwarded-for !~ \",\"%s)", test
        printf " { return (synth(503, \"lameduck\")); }"
      }
      print " } sub vcl_synth { if (resp.reason == \"lameduck\") { return (deliver); } }"
    }'
}

# load NAME FILE [VCL]
load() {
  close='{ set resp.http.Connection = "close"; }'
  text="vcl 4.1; sub vcl_deliver $close sub vcl_synth $close $3 include \"$2\";"
  adm vcl.inline "$1" "\"$(printf %s "$text" | sed 's/[\\"]/\\&/g')\""
}

# announce ACTIVE NEW
announce() {
  file=$(adm vcl.show -v "$1" | sed -n '1s|^// VCL.SHOW [0-9]* [0-9]* ||p')
  found=$(adm vcl.show -v "$1" | peers)
  load "$2" "$file" "${found#*|}" || load "$2" "$file" || return
  # The last server to leave must still have itself to route to.
  for backend in ${found%%|*}; do adm backend.set_health "$2.$backend" healthy; done
  # A new VCL has new probes. Until they have passed, it would answer 503.
  while [ "$(sick "$2")" -gt "$(sick "$1")" ] && [ "$(active)" = "$1" ]; do sleep 0.2; done
  [ "$(active)" = "$1" ] && adm vcl.use "$2"
}

# By default, the listing of a long VCL is cut at 48 KB.
adm param.set cli_limit 16m
seen='' count=0
while vcl=$(active); [ "$vcl" ]; do
  case $vcl in
    lameduck-* | "$seen") ;;
    *) count=$((count + 1)); announce "$vcl" "lameduck-$$-$count" ;;
  esac
  seen=$vcl
  # After a reload the heartbeat answers again. Peers must not see enough of that to come back.
  sleep 0.2
done
