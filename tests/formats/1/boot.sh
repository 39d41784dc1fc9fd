#!/bin/sh
echo {{ bridge.Host }}
