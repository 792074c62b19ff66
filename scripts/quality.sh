#!/usr/bin/env bash
# Scores fetch_url on the page corpus, and on PDFs from Debian's documentation packages. Linux only.
# Usage: MCPBRIDGE_TEST_DATA=DIR scripts/quality.sh [pages|pdf|defuddle]...
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

[ $# -gt 0 ] || set -- pages pdf
new_scratch
build "$scratch/mcpbridge"

score_pages() {
  isolated python3 -B "$project/scripts/quality.py" "$scratch/mcpbridge" "${MCPBRIDGE_TEST_DATA:?must name the folder that holds corpus/}" "$@"
}

for part; do
  case $part in
    pages) score_pages ;;
    defuddle)
      need_npm defuddle@0.19.13
      score_pages --defuddle defuddle
      ;;
    pdf)
      packages=(bzip2-doc debian-history libtasn1-doc maint-guide maint-guide-ja maint-guide-ru nettle-dev shared-mime-info zlib1g-dev)
      need_apt poppler-utils poppler-data
      # Unpacked, not installed: small systems are set to leave /usr/share/doc out.
      (cd "$scratch" && apt-get download -qq "${packages[@]}" 2>/dev/null)
      for package in "$scratch"/*.deb; do dpkg-deb -x "$package" "$scratch/debian"; done
      mapfile -t files < <(find "$scratch/debian" -type f \( -name '*.pdf' -o -name '*.pdf.gz' \) | sort)
      isolated python3 -B "$project/scripts/quality_pdf.py" "$scratch/mcpbridge" "${files[@]}"
      ;;
    *) echo "unknown part: $part" >&2; exit 2 ;;
  esac
done
