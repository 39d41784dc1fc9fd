#!/bin/bash
echo "DB_HOST={{ bridge.DbHost }}" > /etc/shop.env
systemctl start shop
