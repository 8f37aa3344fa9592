# Read by deploy/release.sh, which sets the variables. The package holds nothing
# under /etc or /var, so no upgrade or removal can touch config or state.
name: gateway
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: The gateway authors
description: |
  approved, confined shell commands from chat
  Connects Slack, Telegram, Discord, WhatsApp and email to agents that run
  shell commands, behind approval and the kernel's confinement.
depends: [ca-certificates, passwd]
suggests: [python3]
umask: 0o022
contents:
  - { src: "${BINARY}", dst: /usr/bin/gateway, expand: true, file_info: { mode: 0755 } }
  - { src: deploy/gateway.service, dst: /usr/lib/systemd/system/gateway.service }
  - { src: "${STAGE}/bash", dst: /usr/share/bash-completion/completions/gateway, expand: true }
  - { src: "${STAGE}/zsh", dst: /usr/share/zsh/vendor-completions/_gateway, expand: true }
  - { src: "${STAGE}/fish", dst: /usr/share/fish/vendor_completions.d/gateway.fish, expand: true }
  - { src: deploy/allow-sudo.conf, dst: /usr/share/gateway/allow-sudo.conf }
  - { src: deploy/sudoers.example, dst: /usr/share/gateway/sudoers.example }
  - { src: gateway.example.yaml, dst: /usr/share/gateway/gateway.example.yaml }
  - { src: docs/*, dst: /usr/share/doc/gateway/ }
  - { src: CHANGELOG.md, dst: /usr/share/doc/gateway/CHANGELOG.md }
scripts:
  postinstall: deploy/deb/postinst
  preremove: deploy/deb/prerm
  postremove: deploy/deb/postrm
