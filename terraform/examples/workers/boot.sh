#!/bin/bash
set -eu
echo "DB_HOST={{ bridge.DbHost }}" >> /etc/shop.env
systemctl start shop-worker
