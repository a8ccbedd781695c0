apiVersion: v2
name: matchwarden
description: Self-hosted moderation for multiplayer game chat, on your own Kafka
version: 0.1.0
appVersion: 0.1.0
