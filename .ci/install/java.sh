#!/usr/bin/env bash
# A JDK, Maven and Gradle, with the plugins and JUnit in /usr/share/maven-repo, for the slow tests of Java.
set -euo pipefail

packages=(
  default-jdk-headless maven gradle junit4 junit5 libsurefire-java
  libmaven-compiler-plugin-java libmaven-resources-plugin-java
)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi
