"""Proactive, context-aware classification (Schurger-Foy et al. 2025)."""
